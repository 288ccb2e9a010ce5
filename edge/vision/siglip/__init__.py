"""The large model, SigLIP 2, which embeds pictures and texts so that the two can be compared."""
