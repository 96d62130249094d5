/** Paths to fields of JSON, as jq and kubectl write them: `items[].metadata.name`. */
import { invalid } from '../../protocol/errors';

/** A member by its name, every member or element, or some elements. A negative place counts from the end. */
export type Step = { name: string } | 'every' | { from: number; to: number };

export interface FieldPath {
  /** As it was given. */
  text: string;
  steps: Step[];
}

const mostPaths = 32;
const longestText = 4000;

const quoted = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
const bare = String.raw`(?:[^\s.,[\]{}()|"'*?=<>!\\]|\\.)+`;
const onePath = new RegExp(String.raw`(?:${quoted}|[^,])+`, 'g');

/** Each way to write a step. A name starts with a dot, which `stepsOf` gives to the first. */
const forms: [RegExp, (...parts: string[]) => Step][] = [
  [/^(?:\.?\[\*?]|\.\*)/, () => 'every'],
  [/^\.?\[(-?\d+)]/, (place) => ({ from: Number(place), to: Number(place) + 1 || Infinity })],
  [/^\.?\[(-?\d+)?:(-?\d+)?]/, (from = '0', to = 'Infinity') => ({ from: Number(from), to: Number(to) })],
  [new RegExp(String.raw`^\.?\[(${quoted})]`), (name) => ({ name: unescaped(name.slice(1, -1)) })],
  [new RegExp(String.raw`^\.(${quoted})`), (name) => ({ name: unescaped(name.slice(1, -1)) })],
  [new RegExp(String.raw`^\.(${bare})`), (name) => ({ name: unescaped(name) })],
];

const unescaped = (name: string) => name.replace(/\\(.)/g, '$1');

/** Each of `fields` is a path, or several with commas between. Throws a CurfewError for anything else. */
export function parsePaths(fields: string[]): FieldPath[] {
  const tooMany = () => invalid(`Give 1 to ${mostPaths} fields, in ${longestText} characters at most.`);
  if (fields.join().length > longestText) throw tooMany();
  const texts = fields.flatMap((field) => field.match(onePath) ?? []).flatMap((text) => text.trim() || []);
  if (texts.length === 0 || texts.length > mostPaths) throw tooMany();
  return texts.map((text) => ({ text, steps: stepsOf(text) }));
}

function stepsOf(text: string): Step[] {
  const path = text.replace(/^\{(\$?\..*)}$/, '$1').replace(/^\$(?=[.[]|$)/, '');
  const steps: Step[] = [];
  for (let rest = path === '.' ? '' : path.replace(/^(?=[^.[])/, '.'); rest !== '';) {
    const [form, stepOf] = forms.find(([pattern]) => pattern.test(rest)) ?? [];
    const [taken, ...parts] = form?.exec(rest) ?? [];
    if (!taken || !stepOf) {
      throw invalid(
        `${JSON.stringify(text.slice(0, 100))} is not a path to a field.`,
        'Write each in full, as items[].metadata.name, values[-1] or labels["a.b/c"]. There are no filters, pipes or functions.',
      );
    }
    steps.push(stepOf(...parts));
    // jq's mark for a field that may be missing.
    rest = rest.slice(taken.length).replace(/^\?/, '');
  }
  return steps;
}

/** The path to a member of what is at `parent`, in a form that `parsePaths` reads. */
export function pathTo(parent: string, name: string): string {
  if (!/^[\w@$-]+$/.test(name)) return `${parent}[${JSON.stringify(name)}]`;
  return parent ? `${parent}.${name}` : name;
}
