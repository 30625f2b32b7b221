"""From the parsed program to the IR."""
