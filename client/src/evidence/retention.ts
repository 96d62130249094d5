import * as vscode from 'vscode';
import { formatDuration, parseDuration } from '../../../server/src/words/time';
import { CurfewError } from '../../../server/src/protocol/errors';
import { type ClassResult, ErasableClass } from '../../../server/src/features/retention/protocol/schema';
import { classWords, describePlan, goesWithItsCall } from '../../../server/src/features/retention/words';
import { counted } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { choose } from '../commands/choose';
import { ask, confirm, tell, withProgress } from '../ui/prompts';

export async function setRetention(broker: Broker): Promise<void> {
  const title = 'Change a Retention Period';
  const { classes } = (await broker.request('retention/show', {})).policy;
  const choices = ErasableClass.options.map((key) => ({
    key,
    label: key,
    description: `${classWords[key]} · ${classes[key].period}`,
    detail: classes[key].purpose,
  }));
  const name = ErasableClass.parse(await choose(title, 'class', choices));
  const before = classes[name].period;
  const check = (answer: string) => void parseDuration(answer);
  const period = await ask({ title, prompt: `How long are ${name} parts kept?`, value: before, check });
  const reason = await ask({ title, prompt: 'Why?' });
  const also = name === 'action' ? ` ${goesWithItsCall}` : '';
  const loss = `The next pass erases what is older and not on hold.${also} That cannot be undone.`;
  await confirm(
    `Keep ${name} parts for ${period}?`,
    `It was ${before}. Reason: ${reason}${parseDuration(period) < parseDuration(before) ? `\n\n${loss}` : ''}`,
    'Change Policy',
  );
  const { policy, warnings } = await broker.request('retention/set', {
    classes: { [name]: { period } },
    reason,
  });
  tell([`The retention policy is now at version ${policy.version}.`, ...warnings].join(' '));
}

/** Shows a dry run first. After a succession or a leap of the clock, it starts with what must be confirmed. */
export async function runRetention(broker: Broker): Promise<void> {
  const { suspended, clock_leap_ms: leap } = (await broker.request('retention/show', {})).deletion;
  if (suspended) await resumeErasure(broker);
  const trust_clock = leap !== undefined && (await isClockRight(leap));
  const pass = (dry_run: boolean) =>
    withProgress(dry_run ? 'Finding what is past its period…' : 'Erasing…', async () => {
      const { result, error = '', classes } = await broker.request('retention/run', { dry_run, trust_clock });
      if (result === 'failed') throw new CurfewError('ledger_unavailable', `The pass failed. ${error}`);
      return classes;
    });
  const planned = await pass(true);
  const lines = describePlan(planned);
  if (totalErased(planned) === 0 && !trust_clock) {
    if (lines.length === 0) tell('Nothing is due for erasure.');
    else
      await vscode.window.showInformationMessage('Nothing is due for erasure.', {
        modal: true,
        detail: `Past their period, and kept:\n${lines.join('\n')}`,
      });
    return;
  }
  await confirm(
    'Erase what is past its period?',
    `${lines.join('\n')}\n\nThis cannot be undone. The ledger still verifies afterwards.`,
    'Erase',
  );
  tell(`Erased ${counted(totalErased(await pass(false)), 'part')} of records.`);
}

const totalErased = (classes: ClassResult[]) => classes.reduce((sum, { erased }) => sum + erased, 0);

async function isClockRight(leap: number): Promise<boolean> {
  const answer = await confirm(
    `Is it ${new Date().toLocaleString()}?`,
    `This machine’s clock has leapt by ${formatDuration(leap)}. What is due only because of that waits for your word.`,
    'Leave Those for Now',
    'The Clock Is Right',
  );
  return answer === 'The Clock Is Right';
}

async function resumeErasure(broker: Broker): Promise<void> {
  const [{ holds }, { approvers }] = await Promise.all([
    broker.request('hold/list', {}),
    broker.request('approver/list', {}),
  ]);
  const cases = holds.map((hold) => hold.case);
  const keys = approvers.map(({ person, label }) => `${person} (${label})`);
  await confirm(
    'Are these all the holds, and the right keys?',
    `Holds: ${cases.join(', ') || 'none'}\nKeys: ${keys.join(', ')}\n\n` +
      'The damaged ledger may have lost a change to either. Erasure waits until you confirm them.',
    'Resume Erasure',
  );
  await broker.request('retention/resume', { holds: cases, keys: approvers.map(({ key }) => key) });
}
