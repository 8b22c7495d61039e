"""The stereo array's datapaths. `amacrine.models.stereo` has their golden models."""
