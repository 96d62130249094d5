/** A hold is in an approver's name, so each of these ends in a dialog that only a person can answer. */
import type { Selection } from '../../../server/src/features/exports/protocol/schema';
import { plural } from '../../../server/src/words/text';
import { parseDuration, parseMoment } from '../../../server/src/words/time';
import type { Broker } from '../broker/broker';
import { choose } from '../commands/choose';
import { keyOf } from '../ui/commands';
import { ask, confirm, tell } from '../ui/prompts';
import { chooseScope } from './export';
import { canBeHeld, inWords, type RecordChoice, selectorOf } from './scopes';

export async function placeHold(broker: Broker, scopes: RecordChoice[]): Promise<void> {
  const title = 'Place a Hold';
  const describe = (selection: Selection) => inWords(selectorOf(selection), Date.now());
  const selection = await chooseScope(
    title,
    scopes.filter((scope) => canBeHeld(scope.selection)),
    describe,
  );
  const name = await ask({ title, prompt: 'The case that needs these records.', placeHolder: 'SEC-1042' });
  const authority = await ask({ title, prompt: 'On whose authority, or by what rule?' });
  const review = await askForReview(title);
  const count = await countInEveryLedger(broker, selection);
  await confirm(
    `Hold ${describe(selection)}?`,
    `Case: ${name}\nAuthority: ${authority}\nReview: ${review}\n\nThat is ${plural(count, 'record')} so far. Retention erases no match, present or future, until the hold is released.`,
    'Place Hold',
  );
  const { records } = await broker.request('hold/place', {
    case: name,
    selector: selectorOf(selection),
    authority,
    review,
  });
  tell(`${name} holds ${plural(records, 'record')} so far.`);
}

async function countInEveryLedger(broker: Broker, selection: Selection): Promise<number> {
  const earlier = (await broker.request('log/ledgers', {})).ledgers.filter(({ missing }) => !missing);
  let sum = 0;
  for (const ledger of [undefined, ...earlier.map(({ name }) => name)])
    sum += (await broker.request('log/count', { ...selection, ledger })).count;
  return sum;
}

export async function reviewHold(broker: Broker, row: unknown): Promise<void> {
  const title = 'Review a Hold';
  const name = await chooseHold(broker, row, title);
  const review = await askForReview(title);
  await confirm(
    `Keep the hold for ${name}?`,
    `The ledger records that you reviewed it. Next review: ${review}`,
    'Keep Hold',
  );
  await broker.request('hold/review', { case: name, review });
}

export async function releaseHold(broker: Broker, row: unknown): Promise<void> {
  const title = 'Release a Hold';
  const name = await chooseHold(broker, row, title);
  const reason = await ask({ title, prompt: 'Why is it no longer needed?' });
  await confirm(
    `Release the hold for ${name}?`,
    `Reason: ${reason}\n\nThe next retention pass erases what it kept past its period. That cannot be undone.`,
    'Release Hold',
  );
  await broker.request('hold/release', { case: name, reason });
}

function askForReview(title: string): Promise<string> {
  const check = (answer: string) => {
    const now = Date.now();
    const time = answer.includes('-') ? parseMoment(answer, now) : now + parseDuration(answer);
    return time > now ? undefined : 'That has passed. Give a later date.';
  };
  return ask({
    title,
    prompt: 'When is it next reviewed? Give a duration or a date, as 90d or 2031-04-18.',
    value: '90d',
    check,
  });
}

async function chooseHold(broker: Broker, row: unknown, title: string): Promise<string> {
  const { holds = [] } = await broker.read();
  const choices = holds.map((hold) => ({
    key: hold.case,
    label: hold.case,
    description: hold.selectors.map((selector) => inWords(selector, Date.now())).join('; '),
    detail: hold.authority,
  }));
  return keyOf(row) ?? choose(title, 'hold', choices);
}
