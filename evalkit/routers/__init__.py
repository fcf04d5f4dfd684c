"""The routers. `registry` knows each by name, and `spec` tells the rest of evalkit what it may know of one."""
