"""What the pages share: settings, jobs, state and widgets."""
