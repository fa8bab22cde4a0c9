"""The docked panels. Each follows the document of the current tab."""
