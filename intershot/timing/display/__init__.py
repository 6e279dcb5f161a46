"""The answers as tables, charts and HTML, which the command line, the report and the web share."""
