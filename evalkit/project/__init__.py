"""Turn a folder into a library and cases."""
