"""The budgeter: from a history, the log of passes and the settings to each block's fate. Pure."""
