// `run-keeper.js AGENT` renews the lease of the run in CURFEW_RUN_FILE until that agent or that run ends.
import { rmSync } from 'node:fs';
import { isRunning } from './agent-process';
import { reconnecting } from './reconnecting';
import { secretInFile } from './lease';

const checkMs = 1000;
const agent = process.argv[2] ?? '';
const runFile = process.env.CURFEW_RUN_FILE ?? '';
const secret = secretInFile(runFile);

// If the lease lapses after all, the keeper is given a new run, and goes on to keep that one.
let kept = secret.read();
const client = reconnecting({ start: false }, (connection) => void (kept = connection.broker.run_secret));
client.connect().catch(() => undefined);

setInterval(() => {
  if (isReplaced()) process.exit();
  if (isRunning(agent)) return;
  rmSync(runFile, { force: true });
  process.exit();
}, checkMs);

/** A file that cannot be read just now is no reason to let a live agent's lease lapse. */
function isReplaced(): boolean {
  try {
    return secret.read() !== kept;
  } catch {
    return false;
  }
}
