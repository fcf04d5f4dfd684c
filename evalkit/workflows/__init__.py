"""What the commands do. Only here are the stages joined: read, replay, judge, store and report."""
