"""Many captions from a file: its rows, their forms, and a job that resumes."""
