"""The typed intermediate form that node definitions build."""
