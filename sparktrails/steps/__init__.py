"""The steps of a run. Each reads from the draft, calls transforms, and puts its tables back."""
