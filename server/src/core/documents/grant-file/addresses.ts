import { invalid, orNothing } from '../../../protocol/errors';
import { addressOf, type Channel, channelOf, channelOfUrl } from '../../channel';
import { firstWord, quoted, type Catalog } from '../../rules/catalog';
import type { ListedTarget } from '../../channel-wording';

export function resolveAddress(address: string, catalog: Catalog): ListedTarget {
  const { grantFile } = channelOfUrl(address, catalog.channels);
  const hasAddress = () => catalog.targets().find((each) => addressOf(each, catalog.channels) === address);
  const target = catalog.target(address) ?? (grantFile?.find ? undefined : hasAddress());
  const listed = target
    ? { target, within: '', byUrl: false }
    : grantFile?.find?.(address, catalog.targets());
  if (listed) return listed;
  throw invalid(
    `No target is set up for ${JSON.stringify(address.slice(0, 200))}.`,
    'An approver adds it with: curfew target add NAME URL',
  );
}

/** The `TARGET ACTION`s that an action with no target stands for. */
export function applyAction(text: string, listed: ListedTarget[], catalog: Catalog): string[] {
  const [, options = '', action = ''] = /^(\[\w[^\]]*\]\s*)?(.*)$/s.exec(text) ?? [];
  const { name, title, grantFile } = channelOfAction(action, listed, catalog);
  const fitting = listed.filter(({ target }) => target.endpoint.channel === name);
  if (fitting.length === 0)
    throw invalid(`${quoted(text)} is for an ${title} target, and targets lists none.`);
  const applied = fitting.flatMap((entry) => {
    const own = grantFile?.relative ? grantFile.relative(action, entry) : action;
    return own === undefined ? [] : `${entry.target.name} ${options}${own}`;
  });
  if (applied.length > 0) return applied;
  throw invalid(
    `${quoted(text)} is outside every path that targets lists.`,
    'Narrow it, or list a wider path.',
  );
}

/** The same for a list that lacks some of its targets. An action that may be for one of those gives nothing. */
export function applyWhereItFits(text: string, listed: ListedTarget[], catalog: Catalog): string[] {
  const mayFit = ({ target }: ListedTarget) =>
    channelOf(target, catalog.channels).grantFile?.recognizes?.(text) !== 'no';
  return orNothing(() => applyAction(text, listed.filter(mayFit), catalog)) ?? [];
}

function channelOfAction(action: string, listed: ListedTarget[], catalog: Catalog): Channel {
  const { channels } = catalog;
  const [word] = firstWord(action);
  const preset = word.startsWith('@') ? catalog.preset(word.slice(1)) : undefined;
  const answerOf = ({ grantFile }: Channel) => grantFile?.recognizes?.(action) ?? 'maybe';
  const certain = channels.find((each) => (preset ? each.presets?.owns(preset) : answerOf(each) === 'yes'));
  if (certain) return certain;
  const inUse = [...new Set(listed.map(({ target }) => channelOf(target, channels)))];
  const [first, second] = inUse.filter((each) => answerOf(each) === 'maybe');
  if (!first || !second) return first ?? inUse[0] ?? channels[0];
  throw invalid(
    `${word} is both an action for the ${first.title} target and one for the ${second.title} target.`,
    "Move it to allow, with its target's name in front.",
  );
}
