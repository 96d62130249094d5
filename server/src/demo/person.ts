/** The person's side: in the editor, at the terminal, or played by the demo. */
import { ignoreReasons } from '../protocol/errors';
import type { PendingRequest } from '../protocol/request';
import type { Approver } from '../sdk/approver';
import type { Client } from '../sdk/client';
import { cardOf, environmentNames } from '../words/card';
import type { Narrator } from './narrator';

export class Person {
  /** An editor is enrolled, and shows each request too. */
  hasEditor = false;

  constructor(
    private readonly narrator: Narrator,
    private readonly client: Client,
    private readonly approver: Approver,
  ) {}

  /** Resolves once the request is decided, wherever that happens. */
  async decide(id: string): Promise<void> {
    const request = await this.client.request('request/show', { id }).catch(ifSettled);
    if (!request) return;
    await this.narrator.act('curfew', ...shortCard(request));
    const question = this.hasEditor ? 'Click in VS Code, or answer here. Approve? [Y/n]' : 'Approve? [Y/n]';
    const isSettled = async () => {
      const { requests } = await this.client.request('request/list', {});
      return requests.every((each) => each.id !== id);
    };
    let answer: string | undefined;
    do answer = await this.unless(isSettled, question);
    while (answer !== undefined && !/^(y|yes|n|no|)$/.test(answer));
    if (answer === undefined) return;
    const denies = answer.startsWith('n');
    const decided = await (denies ? this.approver.deny(request) : this.approver.approve(request)).catch(
      ifSettled,
    );
    if (decided)
      await this.narrator.act('you', denies ? 'Deny.' : 'Approve. Your key signs exactly what you saw.');
  }

  /** Resolves once the grant has ended, however that happens. */
  async revoke(grant: string): Promise<void> {
    const hasEnded = async () => (await this.client.request('grant/show', { grant })).state === 'ended';
    if (this.hasEditor)
      await this.narrator.act('you', 'In VS Code, press F1 and run “Curfew: Revoke Grant”.');
    const question = `${this.hasEditor ? 'Or press' : 'Press'} Enter to revoke the grant.`;
    if ((await this.unless(hasEnded, question)) === undefined) return;
    await this.client.request('grant/revoke', { grant, reason: 'The incident is over' });
    await this.narrator.act('you', `curfew revoke ${grant}`);
  }

  async awaitEditor(): Promise<void> {
    const isEnrolled = async () => (await this.client.request('approver/list', {})).approvers.length > 1;
    const answer = await this.unless(isEnrolled, 'Waiting for that. To go on here instead, press Enter.');
    this.hasEditor = answer === undefined;
  }

  /** What the person types, or undefined if `hasHappened` comes true first. */
  private async unless(hasHappened: () => Promise<boolean>, question: string): Promise<string | undefined> {
    if (await hasHappened()) return undefined;
    const withdrawal = new AbortController();
    const look = async () => {
      if (await hasHappened()) withdrawal.abort();
    };
    const timer = setInterval(() => void look().catch(() => withdrawal.abort()), 250);
    try {
      return (await this.narrator.prompt(question, withdrawal.signal)).trim().toLowerCase();
    } catch (error) {
      if (withdrawal.signal.aborted) return undefined;
      throw error;
    } finally {
      clearInterval(timer);
    }
  }
}

const ifSettled = ignoreReasons('already_decided', 'approval_expired', 'grant_ended');

function shortCard(request: PendingRequest): [string, ...string[]] {
  const card = cardOf(request);
  const lead = `${environmentNames(card).toUpperCase()}: ${card.agent.name} asks`;
  if (card.kind === 'call') return [`${lead} for one call.`, `  ${card.target} ${card.line}`];
  return [
    `${lead} for ${card.duration} on ${card.task}.`,
    `  purpose  “${card.purpose}”`,
    ...card.rules.map(({ verdict, text }) => `  ${verdict.padEnd(8)} ${text}`),
  ];
}
