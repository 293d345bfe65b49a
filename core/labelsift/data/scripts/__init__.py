"""Work that `apart` runs in a process of its own. These scripts import nothing of labelsift."""
