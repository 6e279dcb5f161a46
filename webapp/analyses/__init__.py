"""The physicist's form, and what can be done with the settings in it."""
