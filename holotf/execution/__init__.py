"""The worker process that runs the engine, and the scheduler that queues its tasks.

page --Task--> scheduler --call--> Worker ==pipe==> service --> Run
page <--Progress, Result---------------------------
"""

from holotf.execution.process import Worker
from holotf.execution.scheduler import Scheduler, Task, get_shared_scheduler
from holotf.execution.service import Progress

__all__ = ["Progress", "Scheduler", "Task", "Worker", "get_shared_scheduler"]
