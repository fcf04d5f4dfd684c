name: evalkit
description: Fail a pull request that breaks skill routing, and name the sentence that did it.
branding: {icon: git-pull-request, color: blue}

inputs:
  path:
    description: The project's folder.
    default: .
  job:
    description: One of gate, maintainer, advance and rebaseline.
    default: gate
  base:
    description: The commit whose baseline and settings judge the change. By default, the event's target.
    default: ""
  model:
    description: The model, if the config names none.
    default: ""
  api-key:
    description: The model's key.
    default: ""
  api-key-env:
    description: The variable from which the target branch's settings take the key.
    default: OPENAI_API_KEY
  advice-only:
    description: Give only the lexical proxy's advice. This is the default for a fork that has no key.
    default: auto
  approve:
    description: Allow removed or weakened cases, and regressions that the pull request accepts with a reason.
    default: "false"
  run-code:
    description: Run the pull request's own router code, beside the key.
    default: "false"
  pull-request:
    description: For a maintainer's run that is started by hand, the pull request's number.
    default: ""
  gate-workflow:
    description: For a maintainer's run, the file name of the gate's workflow, if it is not the one that `init` gave it.
    default: ""
  extras:
    description: Extras to install, such as `hybrid`.
    default: ""
  packages:
    description: Further packages to install, for a router of your own.
    default: ""
  python-version:
    description: The Python to run on. Later steps do not see it.
    default: "3.14"
  token:
    description: For GitHub's API.
    default: ${{ github.token }}

outputs:
  report:
    description: The folder that holds report.html, summary.md and junit.xml.
    value: ${{ steps.evalkit.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    # Outside the checkout, so that no file of the pull request can pass for a Python module.
    - shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
        PACKAGES: ${{ inputs.packages }}
      run: |
        if [ -x evalkit-venv/bin/evalkit ] && [ -z "$EXTRAS$PACKAGES" ]; then exit 0; fi
        "$PYTHON" -m venv evalkit-venv
        set -f
        # shellcheck disable=SC2086
        evalkit-venv/bin/pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}" $PACKAGES
    - id: evalkit
      shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_API_KEY_ENV: ${{ inputs.api-key-env }}
        INPUT_ADVICE_ONLY: ${{ inputs.advice-only }}
        INPUT_APPROVE: ${{ inputs.approve }}
        INPUT_RUN_CODE: ${{ inputs.run-code }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_GATE_WORKFLOW: ${{ inputs.gate-workflow }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/evalkit-venv/bin/python" -P -m evalkit.cli.action
