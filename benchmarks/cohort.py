"""Time and peak memory of a million Alzheimer's patients for ten years: `python -m benchmarks.cohort`."""

from benchmarks.timing import peak_megabytes, seconds
from jaxbandits.envs import alzheimers


def main() -> None:
    print(f"compilation: {seconds(lambda: alzheimers.cohort(0, 1)):.1f} s")
    in_parts = seconds(lambda: sum(map(len, alzheimers.cohort_parts(0, 1_000_000))))
    print(f"cohort_parts: {in_parts:.1f} s, peak {peak_megabytes():.0f} MB")
    print(f"cohort: {seconds(lambda: alzheimers.cohort(0, 1_000_000)):.1f} s, peak {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
