// Runs every mocha suite, in groups side by side. Each group's output is shown whole when it ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { text } from 'node:stream/consumers';

/** Deals a folder's test files into `count` groups. Each group is one process, which takes seconds to load. */
function deal(folder, count) {
  const files = readdirSync(`test/${folder}`, { recursive: true })
    .filter((file) => file.endsWith('.test.ts'))
    .sort();
  return Array.from({ length: count }, (_, hand) => [
    `${folder} ${hand + 1} of ${count}`,
    ...files.filter((_, index) => index % count === hand).map((file) => `test/${folder}/${file}`),
  ]);
}

/** Longest first, so that short ones fill the end. The editor's suites share a window, so they stay together. */
const groups = [
  ...deal('editor', 1),
  ...deal('fault', 2),
  ...deal('unit', 4),
  ...deal('scenario', 6),
  ...deal('agents', 1),
];
// No test reaches another machine, and with this set every Node process reads the certificates as it starts.
delete process.env.NODE_EXTRA_CA_CERTS;

const total = { passed: 0, failed: 0, skipped: 0 };
/** How many tests were skipped for each thing that this machine lacks. */
const lacking = new Map();
/** Told again at the end, which is all that some CI services show. */
const failures = [];

async function run([name, ...words]) {
  const began = Date.now();
  const mocha = spawn(process.execPath, ['node_modules/mocha/bin/mocha.js', ...words], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [output, [code]] = await Promise.all([text(mocha.stdout), once(mocha, 'close')]);
  const [line = '', passed = 0, failed = 0, skipped = 0] =
    /^(\d+) passed, (\d+) failed, (\d+) skipped$/m.exec(output) ?? [];
  const shown = output.replace(line, '').replace(/^(\d+) skipped for want of (.*)\n/gm, (_, count, need) => {
    lacking.set(need, (lacking.get(need) ?? 0) + Number(count));
    return '';
  });
  console.log(`== ${name}, in ${Math.round((Date.now() - began) / 1000)}s\n${shown}`);
  total.passed += Number(passed);
  total.skipped += Number(skipped);
  if (code === 0 && line) return;
  // A group that crashed has failed, whatever it counted.
  total.failed += Math.max(Number(failed), 1);
  const why = /^ {2}\d+ failing$[^]*/m.exec(shown)?.[0] ?? shown.slice(-2000);
  failures.push(`== ${name} failed (exit ${code})\n${why}`);
}

console.log(`Running ${groups.length} groups of suites. This takes some minutes.`);
// One more than the cores, since most suites spend much of their time waiting.
const lanes = Array.from({ length: availableParallelism() + 1 }, async () => {
  for (let group; (group = groups.shift());) await run(group);
});
await Promise.all(lanes);
for (const failure of failures) console.log(failure);
if (lacking.size > 0) console.log('== Skipped tests, what they need, and how to get it');
for (const need of [...lacking.keys()].sort())
  console.log(`${String(lacking.get(need)).padStart(5)}  ${need}`);
console.log(`${total.passed} passed, ${total.failed} failed, ${total.skipped} skipped`);
process.exitCode = total.failed > 0 ? 1 : 0;
