"""The rules that raise alerts about the catch, and what to do about each alert."""
