/** A line of a report, before it is Markdown or HTML. Text from a record stays apart from the report's own words. */
import { counted, exact, number, visible } from '../../words/text';

/** The report's own words, or a value with nothing unseen left in it. */
export type Line = readonly (string | { value: string })[];

type Part = Line | string | false | undefined;

const lineOf = (part: Part): Line => (typeof part === 'string' ? [part] : part || []);

/** A string counts as the report's own words, so pass whatever comes from a record through `quote`. */
export function say(words: TemplateStringsArray, ...parts: Part[]): Line {
  return words.flatMap((text, index) => [text, ...lineOf(parts[index])]);
}

/** The parts that are there, with `separator` between them. */
export function join(parts: Part[], separator = ' '): Line {
  const present = parts.map(lineOf).filter((line) => line.length > 0);
  return present.flatMap((line, index) => (index > 0 ? [separator, ...line] : line));
}

/** Text from a record. Past `longest` characters it is cut, and says so. */
export function quote(text: string, longest = 4000): Line {
  const spelt = visible(exact(text.slice(0, longest)));
  if (text.length <= longest && spelt.length <= longest) return text ? [{ value: spelt }] : [];
  return [{ value: visible(spelt.slice(0, longest)) }, ` (cut, from ${counted(text.length, 'character')})`];
}

/** The first `most` lines, and how many more there are. */
export function firstOf(lines: Line[], most: number, separator = ', '): Line {
  const more = lines.length - most;
  return join([...lines.slice(0, most), more > 0 && `and ${number(more)} more`], separator);
}

/** Each different line once, in order. */
export function distinct(lines: Line[]): Line[] {
  return [...new Map(lines.map((line) => [JSON.stringify(line), line])).values()];
}

/** Such as `2031-04-18 16:12:39`. */
export const dateAndTime = (iso: string) => iso.slice(0, 19).replace('T', ' ');
