"""`python -m intershot.listener`"""

from intershot.daemon import run_loops, start_process

if __name__ == "__main__":
    facility, stop = start_process()
    from intershot.listener.loops import listener_loops

    run_loops(listener_loops(facility, stop), stop)
