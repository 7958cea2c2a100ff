// Runs a driver on several threads, each with a share of the rooms, so that the driver is not what saturates.
const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');
const { options, sleep, percentiles, mark, finish, faultCount, noteOpened } = require('./common');

const WARM_UP_MS = 2000;
const next = (port) => new Promise((resolve) => port.once('message', resolve));

// `load` has open(first, count), play(), and stop(), and fills `latencies` and `counts` while `measuring`.
async function work(load) {
  await load.open(workerData.first, workerData.count);
  noteOpened();
  for (const step of [() => load.play(), () => { load.measuring = true; }]) {
    parentPort.postMessage('ready');
    await next(parentPort);
    step();
  }
  await next(parentPort);
  const counts = { ...load.counts };
  await load.stop();
  parentPort.postMessage({ counts, latencies: Float64Array.from(load.latencies), faults: faultCount() });
}

async function lead() {
  const threads = Math.min(options.threads, options.rooms);
  const firstOf = (n) => Math.floor((options.rooms * n) / threads);
  const workers = Array.from({ length: threads }, (_, n) => {
    const share = { first: firstOf(n), count: firstOf(n + 1) - firstOf(n) };
    return new Worker(process.argv[1], { argv: process.argv.slice(2), workerData: share }).on('exit', () => process.exit(1));
  });
  const tell = () => workers.forEach((worker) => worker.postMessage('go on'));
  const hear = () => Promise.all(workers.map(next));

  await hear();
  tell();
  await Promise.all([hear(), sleep(options.warm_up_ms ?? WARM_UP_MS)]);
  mark('start');
  tell();
  const start = performance.now();
  await sleep(options.seconds * 1000);
  const seconds = (performance.now() - start) / 1000;
  tell();
  mark('end');

  const results = await hear();
  const sum = (value) => results.reduce((total, result) => total + value(result), 0);
  const figures = percentiles(results.flatMap((result) => [...result.latencies]));
  for (const name of Object.keys(results[0].counts)) figures[`${name}_per_second`] = sum((result) => result.counts[name]) / seconds;
  finish({ ...figures, threads }, sum((result) => result.faults));
}

exports.run = (load) => (isMainThread ? lead() : work(load));
