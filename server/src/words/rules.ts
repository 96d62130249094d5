/** What a rule does, in the words that people and agents are given. */
import type { RuleView, RuleViews } from '../protocol/rule';

/** What calls under a rule get, apart from its exceptions. */
export function verdictWord({ asks, refused }: RuleView): 'allow' | 'ask' | 'refused' {
  if (refused) return 'refused';
  return asks ? 'ask' : 'allow';
}

export const verdictSentences = {
  allow: 'Calls run with no prompt.',
  ask: 'Each call asks.',
  refused: 'Every call is refused.',
};

/** The rules as an agent is told of them: for each, the `name=value` lines that belong together. */
export function ruleFields({ rules, excluded = [] }: RuleViews): Record<string, string>[][] {
  return [
    ...rules.map((view) => [
      { [verdictWord(view)]: view.text },
      ...(view.exceptions ?? []).map(({ words }) => ({ [view.refused ? 'because' : 'except']: words })),
    ]),
    ...excluded.map(({ text, except }) => [{ dropped: text }, ...except.map((kept) => ({ except: kept }))]),
  ];
}

/** Each dropped rule, followed by the kept rules that are spared from it. */
export function excludedLines({ excluded = [] }: Pick<RuleViews, 'excluded'>): string[] {
  return excluded.flatMap(({ text, except }) => [text, ...except.map((kept) => `  except ${kept}`)]);
}
