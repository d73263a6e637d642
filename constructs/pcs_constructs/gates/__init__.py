"""The checks at synth and at deployment, for the library's resources and for adopted L1s alike."""
