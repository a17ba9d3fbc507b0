"""Python's workers, with results that the parent prints as they come."""
import multiprocessing
import time


def work(number: int) -> str:
    time.sleep(0.02)
    return f"result {number} {number ** 9:0400}"


if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        for line in pool.imap(work, range(50)):
            print(line, flush=True)
