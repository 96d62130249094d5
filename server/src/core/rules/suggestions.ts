/** The rules that a refusal tells an agent to request. They give no access, but a wrong one wastes a person's decision. */
import { limits } from '../../protocol/limits';
import type { RuleText } from '../../protocol/rule';
import { matcherVersion } from '../../protocol/terms';
import { visible } from '../../words/text';
import { channelOf } from '../channel';
import { builtInPresets, type Catalog, hidesBuiltIn } from './catalog';
import { decide } from './decide';
import { excluding } from './dropped';
import type { Advice, ParsedCall, Rule } from './matcher';
import { redact } from './redact';
import { tryParseRule } from './rule';

interface Scope {
  rules: Rule[];
  dropped: Rule[];
  catalog: Catalog;
}

/** A channel's advice, checked against what it cannot see: the whole grant, and the approvers' presets. */
export function checkedAdvice({ hint, offer, missing }: Advice, call: ParsedCall, scope: Scope): Advice {
  if (!missing) return { hint };
  const own = builtInPresets(scope.catalog.channels).find(
    ({ name }) => hint.includes(`@${name}`) && hidesBuiltIn(name, scope.catalog),
  );
  const caveat = own ? ` But here @${own.name} is an approver's own preset, not the built-in one.` : '';
  return {
    hint: hint + caveat,
    offer: offer && offer + caveat,
    missing: workingSuggestion(missing, call, scope),
  };
}

/**
 * The channel's `missing` rules, if a request could add them to the grant's and would then cover the call. If not, as
 * for a call that holds a secret, the catch-all on the same terms.
 */
function workingSuggestion(
  missing: RuleText[],
  call: ParsedCall,
  { rules, dropped, catalog }: Scope,
): RuleText[] | undefined {
  const target = catalog.target(call.target);
  if (!target) return undefined;
  const channel = channelOf(target, catalog.channels);
  // A request is read under the latest version, whichever the grant has.
  const latest: Catalog = {
    channels: catalog.channels,
    matcher: matcherVersion,
    target: () => target,
    targets: () => [target],
    preset: (name) => catalog.preset(name),
  };
  const works = (suggested: RuleText[]) => {
    const texts = [...rules, ...suggested].map(({ text }) => text);
    if (texts.length > limits.rulesPerGrant || texts.join('').length > limits.ruleBytesPerGrant) return false;
    const added = suggested.flatMap((rule) => tryParseRule(rule, latest) ?? []);
    // Terminals and tool results spell out what cannot be seen, so such a rule could not be copied.
    if (added.length < suggested.length || added.some(({ text }) => visible(redact(text)) !== text))
      return false;
    const kept = [...rules, ...added];
    if (decide(kept, call, latest).verdict === 'refuse') return false;
    return excluding({ dropped, kept }, call, target, channel).length === 0;
  };
  return [missing, [catchAllFor(call, catalog)]].find(works);
}

export function catchAllFor({ target, channel, input }: ParsedCall, { channels }: Catalog): RuleText {
  const hasStdin = input && channels.some(({ name, runsCommands }) => name === channel && runsCommands);
  return { text: `${target}${hasStdin ? ' [stdin]' : ''} **`, mode: 'ask' };
}
