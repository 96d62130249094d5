/** `npm run bench -- [PART…] [--keep DIR]`. docs/performance.md has the method. */
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { scratch } from '../support/scratch';
import { cli, http, ssh } from './calls';
import { editor } from './editor';
import { idle } from './idle';
import { pressure } from './pressure';
import { figure, loadAverage, printTargets } from './report';
import { scale } from './scale';
import { clearStage } from './stage';
import { download, line } from './streaming';
import { upload } from './upload';

const { values, positionals } = parseArgs({ options: { keep: { type: 'string' } }, allowPositionals: true });
const shelf = values.keep ?? scratch();

const parts: Record<string, () => Promise<void>> = {
  ssh,
  https: () => http('https'),
  http: () => http('http'),
  cli,
  download,
  line,
  idle,
  pressure,
  upload,
  editor,
  '100k': () => scale(100_000, shelf),
  '1m': () => scale(1_000_000, shelf),
};

async function main(names: string[]) {
  if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, so it needs Linux.');
  const unknown = names.find((name) => !Object.hasOwn(parts, name));
  if (unknown)
    throw new Error(`There is no part ${unknown}. The parts are: ${Object.keys(parts).join(', ')}.`);
  console.log(
    `${cpus().length} × ${cpus()[0].model}, ${figure(totalmem() / 1e9)} GB, Node ${process.version}`,
  );
  for (const name of names) {
    console.log(`\n${name} (${loadAverage()})`);
    await parts[name]().finally(clearStage);
  }
  printTargets();
  console.log(`\nAt the end: ${loadAverage()}`);
}

process.once('SIGINT', () => void clearStage().finally(() => process.exit(130)));
main(positionals.length > 0 ? positionals : Object.keys(parts)).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
