"""The wire formats: chat completions, OpenAI's Responses and Anthropic's Messages."""
