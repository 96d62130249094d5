/** Commands that the packaged CLI carries out. */
import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import * as vscode from 'vscode';
import * as z from 'zod';
import { CurfewError, reasons } from '../../../server/src/protocol/errors';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { confirm, pick, tell, withProgress } from '../ui/prompts';
import type { Documents } from '../ui/documents';
import { notify } from '../ui/notify';
import { errorText } from '../ui/text';

const Agents = z.object({
  agents: z.array(
    z.object({ agent: z.string(), name: z.string(), installed: z.boolean(), allows_tools: z.boolean() }),
  ),
});
const Connected = z.object({ connected: z.array(z.object({ notes: z.array(z.string()) })) });
const Verified = z.object({
  ok: z.boolean(),
  records_checked: z.number(),
  message: z.string().nullable(),
  torn_tails: z.array(z.object({ set_aside: z.boolean() })),
});

const joins = 'Curfew joins its MCP servers. It gets no access until you approve a request.';
const allows =
  'Curfew’s MCP tools are allowed by name in its settings, so that only Curfew asks you. No shell command is allowed.';
const leavePermissions = 'Connect Without Allowing';

export function cliCommands(broker: Broker, documents: Documents) {
  return {
    async connectAgent() {
      const { agents } = Agents.parse(await runCli(broker, 'connect'));
      const choices = agents
        .sort((a, b) => Number(b.installed) - Number(a.installed))
        .map(({ agent, name, installed, allows_tools }) => ({
          agent,
          allows_tools,
          label: name,
          description: installed ? '' : 'not found',
        }));
      const question = 'Which agent? VS Code’s own has Curfew’s tools already.';
      const { agent, label, allows_tools } = await pick('Connect an Agent', question, choices);
      const title = `Connect ${label} to Curfew?`;
      const answer = allows_tools
        ? await confirm(title, `${joins}\n\n${allows}`, 'Connect', leavePermissions)
        : await confirm(title, joins, 'Connect');
      const words = answer === leavePermissions ? [agent, '--leave-permissions'] : [agent];
      const result = await withProgress(`Connecting ${label}…`, () => runCli(broker, 'connect', ...words));
      for (const { notes } of Connected.parse(result).connected) tell(notes.join(' '));
    },

    async doctor() {
      const report = await withProgress('Checking this machine…', () => cliText(broker, 'doctor'));
      await documents.show('Curfew Doctor.txt', report);
    },

    async verify() {
      const [result, verdict] = await withProgress(
        'Verifying the ledger…',
        async () => [await runCli(broker, 'audit', 'verify'), await brokersVerdict(broker)] as const,
      );
      const { ok, records_checked, message, torn_tails } = Verified.parse(result);
      if (ok && verdict?.state !== 'damaged') {
        const isTorn = verdict?.state !== 'valid' && torn_tails.some(({ set_aside }) => !set_aside);
        const verified = `The ledger verifies: ${plural(records_checked, 'record')}, chained and signed.`;
        tell(isTorn ? `${verified} What follows them was cut short by a crash, or was changed.` : verified);
        return;
      }
      const why = (ok ? verdict?.message : message) ?? '';
      if (await notify('error', `The ledger does not verify. ${why}`, 'Show Details'))
        await documents.show('Verification.json', JSON.stringify(ok ? verdict : result, undefined, 2));
    },

    /** A task, because its terminal stays open to be read once the demo is over. */
    async runDemo() {
      const { program, args, env } = broker.cliCommand('demo', '--terminal');
      const execution = new vscode.ProcessExecution(program, args, { env, cwd: homedir() });
      const task = new vscode.Task(
        { type: 'process' },
        vscode.TaskScope.Workspace,
        'Demo',
        'Curfew',
        execution,
      );
      task.presentationOptions = { echo: false, focus: true, clear: true };
      await vscode.tasks.executeTask(task);
    },
  };
}

/**
 * Only a running broker can tell a changed last record from a write that a crash cut short. After damage it also
 * refuses calls, and offers a new ledger.
 */
async function brokersVerdict(broker: Broker) {
  if (broker.state !== 'ready') return undefined;
  return broker.request('audit/verify', {}).catch((error: unknown) => void notify('error', errorText(error)));
}

/** What the CLI prints, whatever its exit code: a check that fails has a report too. */
function cliText(broker: Broker, ...words: string[]): Promise<string> {
  const { program, args, env } = broker.cliCommand(...words);
  return new Promise((resolve, reject) => {
    execFile(program, args, { env: { ...process.env, ...env } }, (error, stdout, stderr) => {
      if (error && !stdout) reject(new Error(stderr || error.message));
      else resolve(stdout);
    });
  });
}

const CliFailure = z.object({ error: z.string(), reason: z.enum(reasons), hint: z.string().optional() });

/** The same with `--json`. An error that it printed is thrown. */
async function runCli(broker: Broker, ...words: string[]): Promise<unknown> {
  const result: unknown = JSON.parse(await cliText(broker, ...words, '--json'));
  const { data: failure } = CliFailure.safeParse(result);
  if (failure) throw new CurfewError(failure.reason, failure.error, failure.hint);
  return result;
}
