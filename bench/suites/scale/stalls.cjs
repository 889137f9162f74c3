// Preloaded into a process under measurement. Each time that its event loop was kept from a timer, it appends its id, when
// that ended and how long it took to a file.

const { appendFileSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

const file = process.env.STALLS;
let last = performance.now();
if (isMainThread) {
  setInterval(() => {
    const now = performance.now();
    if (now - last > 4) appendFileSync(file, `${process.pid} ${performance.timeOrigin + now} ${now - last}\n`);
    last = now;
  }, 1).unref();
}
