"""Static checks on skills and their cases."""
