"""The cue-conflict and sensitivity diagnoses: their observations, figures and pages."""
