"""The entry point of the worker process."""

from holotf.execution.service import serve_requests

serve_requests()
