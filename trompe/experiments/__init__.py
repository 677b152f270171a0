"""Probing, fine-tuning, ablation and generalisation. Each writes ordinary runs and a report."""
