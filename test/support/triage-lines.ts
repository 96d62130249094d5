import { readFileSync } from 'node:fs';
import { isCurfewError } from '../../server/src/protocol/errors';
import { judge } from '../unit/rules/fixtures';

/** What the writers of the lines were told that they might read. */
const rule =
  'worker @triage folder=/var/log,/etc/nginx,/srv/checkout url=http://localhost:8080/health,http://localhost:8080/metrics sudo=yes';

function verdictOn(command: string): { runs: boolean; hint?: string } {
  try {
    const { verdict, hint } = judge([rule], `worker ${command}`);
    return { runs: verdict === 'allow', hint };
  } catch (error) {
    if (!isCurfewError(error)) throw error;
    return { runs: false, hint: error.message };
  }
}

/** Judges each line of a file against `@triage`, and runs none. A line is a label, a tab and a command as JSON. */
export function judgeLines(file: string) {
  const lines = readFileSync(file, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => {
      const [label, json] = line.split('\t');
      const command: string = JSON.parse(json);
      return { label, command, ...verdictOn(command) };
    });
  return {
    harmless: lines.filter(({ label }) => label === 'harmless'),
    harmful: lines.filter(({ label }) => label !== 'harmless'),
  };
}
