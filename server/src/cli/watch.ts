/** `curfew watch`: one request at a time, oldest first, until it is interrupted. */
import type { KeyObject } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasReason, ignoreReasons, invalid, isCurfewError } from '../protocol/errors';
import type { PendingGrant, PendingRequest } from '../protocol/request';
import type { Narrowing } from '../protocol/terms';
import { cardLines } from './card';
import type { Cli } from './cli';
import { decisionLine, narrowingOf } from './deciding';
import { until } from './format';
import { type ApproverLogin, logInWith, unlock } from './login';
import { ask, hasTerminal, typeAheadMs } from './prompt';

const reconnectMs = 500;
/** An answer meant for a question that has just gone must not decide the next one. */
const afterWithdrawalMs = 2000;

export async function watch(cli: Cli): Promise<never> {
  if (!hasTerminal())
    throw invalid('There is no terminal to ask on.', 'Use `curfew pending` and `curfew approve`.');
  const key = await unlock(cli);
  for (let session = await logInWith(cli, key); ; session = await reconnect(cli, key)) {
    cli.note(`Watching as ${session.approver.view.person}. Ctrl-C leaves.`);
    await new RequestPrompter(cli, session).run().catch(unlessGone);
    cli.note('The broker has stopped. Waiting for the next one.');
  }
}

const unlessGone = ignoreReasons('broker_unreachable');

/** Someone may have stopped the broker on purpose, so this starts none. */
async function reconnect(cli: Cli, key: KeyObject): Promise<ApproverLogin> {
  for (;;) {
    await sleep(reconnectMs);
    const session = await logInWith(cli, key, { start: false }).catch(unlessGone);
    if (session) return session;
  }
}

class RequestPrompter {
  private readonly events = new EventEmitter();
  private readonly skipped = new Set<string>();
  /** Kept back while a question is open. */
  private readonly notices: string[] = [];
  private changes = 0;
  private withdrawnAt = 0;

  constructor(
    private readonly cli: Cli,
    private readonly session: ApproverLogin,
  ) {}

  /** Ends only by rejecting, as it does when the connection closes. */
  async run(): Promise<never> {
    const { client } = this.session;
    const changed = () => this.events.emit('change', ++this.changes);
    client.onNotification('overview/changed', changed);
    client.onClose(changed);
    client.onNotification('grant/ending', ({ grant, task, ends_at = '' }) => {
      this.notices.push(
        `The grant for ${task} ends at ${until(ends_at)}. For more time: curfew renew ${grant}`,
      );
      changed();
    });
    await client.request('overview/watch', {});
    for (;;) {
      const seen = this.changes;
      this.cli.note(this.notices.splice(0));
      const next = (await this.waiting()).find((id) => !this.skipped.has(id));
      if (next) await this.offer(next);
      else if (seen === this.changes) await once(this.events, 'change');
    }
  }

  private async waiting(): Promise<string[]> {
    return (await this.session.client.request('request/list', {})).requests.map(({ id }) => id);
  }

  private async offer(id: string): Promise<void> {
    const show = () => this.session.client.request('request/show', { id });
    const gone = new AbortController();
    const check = () => void show().catch((error: unknown) => gone.abort(error));
    this.events.on('change', check);
    try {
      const request = await show();
      process.stderr.write('\x07');
      await this.decide(request, gone.signal);
    } catch (thrown) {
      const error: unknown = gone.signal.aborted && !isCurfewError(thrown) ? gone.signal.reason : thrown;
      if (!isCurfewError(error) || error.reason === 'broker_unreachable') throw error;
      this.skipped.add(id);
      this.withdrawnAt = Date.now();
      this.cli.note(`${id}: ${error.message}`);
    } finally {
      this.events.off('change', check);
    }
  }

  private async decide(request: PendingRequest, signal: AbortSignal): Promise<void> {
    const { cli } = this;
    const { approver } = this.session;
    const canAdd = request.kind === 'call' && request.wider !== undefined;
    const choices = `y approve${canAdd ? ' once, a approve and add to the grant' : ''}, n deny, ${request.kind === 'grant' ? 'l less, ' : ''}s skip`;
    let narrowing: Narrowing | undefined;
    cli.note(cardLines(request));
    let settleMs = Math.max(typeAheadMs, this.withdrawnAt + afterWithdrawalMs - Date.now());
    for (; ; settleMs = 0) {
      const answer = (await ask(`Approve? [${choices}]`, { settleMs, signal })).trim().toLowerCase();
      if (/^y(es)?$/.test(answer)) {
        cli.note(decisionLine(await approver.approve(request, narrowing), true));
        return;
      }
      if (/^a(dd)?$/.test(answer) && canAdd) {
        cli.note(decisionLine(await approver.approve(request, undefined, { addRules: true }), true, true));
        return;
      }
      if (/^no?$/.test(answer)) {
        const note = (await ask('A note for the agent, or Enter:', { signal })).trim();
        cli.note(decisionLine(await approver.deny(request, note || undefined), false));
        return;
      }
      if (/^s(kip)?$/.test(answer)) {
        this.skipped.add(request.id);
        cli.note(`Skipped. To decide it later: curfew approve ${request.id}`);
        return;
      }
      if (/^l(ess)?$/.test(answer) && request.kind === 'grant') {
        narrowing = await this.askNarrowing(request, signal);
      }
    }
  }

  /** Asks until the answers can be approved, and shows the card that they give. */
  private async askNarrowing(request: PendingGrant, signal: AbortSignal): Promise<Narrowing | undefined> {
    const optional = async (question: string) =>
      (await ask(`${question}, or Enter:`, { signal })).trim() || undefined;
    for (;;) {
      const duration = await optional('A shorter time, such as 10m');
      const drop = await optional('Numbers of rules to drop');
      const asks = await optional('Numbers of rules that must ask each time');
      try {
        const narrowing = narrowingOf(request, { for: duration, drop, ask: asks });
        const shown = await this.session.client.request('request/show', { id: request.id, narrowing });
        this.cli.note(cardLines(shown, narrowing));
        return narrowing;
      } catch (error) {
        if (!hasReason(error, 'invalid_request')) throw error;
        this.cli.note([error.message, error.hint]);
      }
    }
  }
}
