/** What a reader of part of some JSON needs to know of the rest. All of it is the target's own text. Pure. */
import { isObject, type Json, type JsonObject, nameOf, written } from './json';
import { pathTo, type Step } from './paths';

const mostPaging = 16;
const outlineBytes = 900;
const namesEach = 30;
/** A longer name is data, and would be repeated in every path below it. */
const longestName = 80;

/** Names that lead to a next page, or say that an answer is incomplete. In lower case, with no punctuation. */
const pagingName =
  /^(?:continue|(?:odata)?next[a-z]*|[a-z]*cursor|(?:continuation|page|pagination)token|after(?:key)?|marker|scrollid|lastevaluatedkey|(?:has)?more|hasnext(?:page)?|(?:is)?truncated|remainingitemcount|incompleteresults|errors?|warnings)$/;
const saysNothing = /^(?:""|null|false|0|\[]|\{})$/;

/** A line such as `metadata.continue: "eyJ2…"` for each such member that is in no list. */
export function pagingLines(values: Json[]): string[] {
  const lines: string[] = [];
  const visit = (value: Json | undefined, path: string) => {
    for (const [source, member] of value && isObject(value) ? value.members : []) {
      if (lines.length === mostPaging) return;
      const name = nameOf(source);
      if (name.length > longestName) continue;
      if (!pagingName.test(name.toLowerCase().replace(/[^a-z]/g, ''))) {
        if (isObject(member)) visit(member, pathTo(path, name));
        continue;
      }
      const text = written(member);
      if (!saysNothing.test(text)) lines.push(`${pathTo(path, name)}: ${text}`);
    }
  };
  visit(values.at(-1), '');
  return lines;
}

/** The values that stand at one path. */
type Level = [path: string, values: Json[]];

/**
 * Lines such as `items[].status has phase, podIP`, the outermost first, to choose fields by. They begin at the end
 * of each of `starts`.
 */
export function outline(values: Json[], starts: Step[][] = [[]]): string[] {
  const queue = starts.map((steps) => steps.reduce(stepInto, ['', values]));
  const lines = new Set<string>();
  let room = outlineBytes;
  for (const level of queue) {
    const [path, objects] = objectsAt(level);
    const members = new Map<string, Json[]>();
    for (const [source, member] of objects.slice(0, 100).flatMap((object) => object.members)) {
      const name = nameOf(source);
      const examples = members.get(name) ?? [];
      if (examples.length < 100) examples.push(member);
      members.set(name, examples);
    }
    if (members.size === 0) continue;
    const names = [...members.keys()].filter((name) => name.length <= longestName).slice(0, namesEach);
    const rest = members.size > names.length ? `, and ${members.size - names.length} more` : '';
    const line = `${path || '.'} has ${names.join(', ')}${rest}`;
    if ((room -= Buffer.byteLength(line)) < 0 && lines.size > 0) break;
    lines.add(line);
    queue.push(...names.map((name): Level => [pathTo(path, name), members.get(name) ?? []]));
  }
  return [...lines];
}

function stepInto(level: Level, step: Step): Level {
  const [path, values] = level;
  if (step !== 'every' && 'name' in step) {
    const [parent, objects] = objectsAt(level);
    const members = objects
      .flatMap((object) => object.members)
      .filter(([name]) => nameOf(name) === step.name);
    return [pathTo(parent, step.name), members.map(([, member]) => member)];
  }
  return [
    `${path}[]`,
    values.flatMap((value) => (isObject(value) ? value.members.map(([, member]) => member) : value)),
  ];
}

/** Looks through lists. */
function objectsAt([path, values]: Level): [string, JsonObject[]] {
  const lists = values.filter((value) => Array.isArray(value));
  return lists.length > 0 ? objectsAt([`${path}[]`, lists.flat()]) : [path, values.filter(isObject)];
}
