"""The functions behind the commands, and the reports that they return."""
