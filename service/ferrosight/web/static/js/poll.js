// Repeat a job for as long as its view is open and the page can be seen.

/** Runs never overlap. Returns a function that asks for a run at once, as after a change. */
export function poll(signal, everyMs, job) {
  let timer;
  let isRunning = false;
  let isWanted = false;

  async function run() {
    clearTimeout(timer);
    isWanted = isRunning;
    if (isRunning || signal.aborted || document.hidden) return;
    const beganMs = performance.now();
    isRunning = true;
    try {
      await job();
    } finally {
      isRunning = false;
      if (!signal.aborted) timer = setTimeout(run, isWanted ? 0 : everyMs - (performance.now() - beganMs));
    }
  }

  document.addEventListener("visibilitychange", run, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  timer = setTimeout(run);
  return run;
}
