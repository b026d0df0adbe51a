"""Graphs: the type, the families, their structure and their walk counts."""
