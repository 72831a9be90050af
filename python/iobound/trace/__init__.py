"""The hook that measures a training job from inside. bench/internal/job/traced is the other side.

The job imports it under a name of its own, so that an installed iobound is left alone. Hence the relative imports.
"""
