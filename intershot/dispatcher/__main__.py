"""`python -m intershot.dispatcher`"""

from intershot.daemon import run_loops, start_process

if __name__ == "__main__":
    facility, stop = start_process()
    from intershot.dispatcher.loops import dispatcher_loops

    run_loops(dispatcher_loops(facility, stop), stop)
