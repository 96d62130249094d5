import { regexBody } from './regex';

const address = String.raw`(?:\d+(?:~\d+)?|\$|/${regexBody('/')}/I?)`;
const range = String.raw`(?:${address}(?: *, *(?:${address}|\+\d+))? *)?(?:! *)?`;

const substitutions = ['/', '|', '#', ',', '@'].map((delimiter) => {
  const [mark, text] = [`[${delimiter}]`, String.raw`(?:[^\\${delimiter}\n]|\\[^\n])*`];
  return String.raw`s${mark}${regexBody(delimiter)}${mark}${text}${mark}[gpiI\d]*`;
});

/** Not listed: `e` and `s///e` run a command, `r` and `R` read a file, and `w`, `W` and `s///w` write one. */
const action = `(?:[pPdDqQnNhHgGxl=]|${substitutions.join('|')})`;
const command = new RegExp(
  String.raw`[\s;]+|\}(?=[ \t]*(?:[;}\n]|$))|${range}(?:\{|${action}(?= *(?:[;}\n]|$)))`,
  'y',
);

/** True if the sed script only chooses, changes and prints its input. */
export function sedOnlyPrints(script: string): boolean {
  command.lastIndex = 0;
  while (command.lastIndex < script.length) if (!command.test(script)) return false;
  return true;
}
