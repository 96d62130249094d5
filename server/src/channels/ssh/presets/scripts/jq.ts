/** Reads a jq filter token by token, with the filters inside its strings. */

/** Not listed: `env`, `import`, `include`, `modulemeta`, `input_filename` and whatever a later jq adds. */
const names = new Set(
  `if then elif else end and or not as reduce foreach try catch true false null empty error
   length utf8bytelength keys keys_unsorted values has in inside contains type select map map_values path paths
   leaf_paths getpath del pick to_entries from_entries with_entries recurse walk add any all flatten range floor ceil
   round sqrt abs fabs pow log min max min_by max_by sort sort_by group_by unique unique_by reverse first last nth
   limit isempty index rindex indices transpose arrays objects iterables booleans numbers strings nulls scalars
   tostring tonumber tojson fromjson ascii_downcase ascii_upcase startswith endswith ltrimstr rtrimstr trim ltrim
   rtrim split splits join test match capture scan sub gsub now todate fromdate todateiso8601 fromdateiso8601 strftime
   strptime mktime gmtime input inputs IN INDEX`.split(/\s+/),
);

const fieldOrVariable = /\.\.|\.[A-Za-z_]\w*|\$(?!ENV\b|__)[A-Za-z_]\w*|@[a-z\d]+/;
const number = /\d+(?:\.\d+)?(?:e[+-]?\d+)?(?![\w.])/;
/** Not listed: `#` starts a comment, and `::` names a module. */
const operator = /:(?!:)|[-+*/%!<>=?|,;.()[\]{}"]/;
const token = new RegExp(
  String.raw`\s*(?:([A-Za-z_]\w*)|(${[fieldOrVariable, number, operator].map(({ source }) => source).join('|')}))`,
  'y',
);
/** The rest of a string, up to its end or to a filter inside it. */
const stringPiece = /(?:[^"\\]|\\[^(])*("|\\\()/y;

/** What each closing token closes. */
const openers = new Map([
  [')', ['(', '\\(']],
  [']', ['[']],
  ['}', ['{']],
  ['end', ['if']],
]);

/** True if the filter reads nothing but its input. */
export function jqOnlyFilters(filter: string): boolean {
  const text = filter.trimEnd();
  const open: string[] = [];
  let [at, previous] = [0, ''];
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    at = pattern.lastIndex;
    return match ?? [];
  };

  while (at < text.length) {
    const [, name, other] = take(token);
    const word = name ?? other;
    if (word === undefined) return false;
    // `{env: .x}` and `{env}` name a key, and call nothing.
    const isKey = name !== undefined && open.at(-1) === '{' && (previous === '{' || previous === ',');
    previous = word;
    if (isKey) continue;
    if (name !== undefined && !names.has(name)) return false;

    if (['(', '[', '{', 'if'].includes(word)) open.push(word);
    const closed = openers.has(word) ? (open.pop() ?? '') : undefined;
    if (closed !== undefined && !openers.get(word)?.includes(closed)) return false;
    if (word !== '"' && closed !== '\\(') continue;

    const [, end] = take(stringPiece);
    if (end === undefined) return false;
    if (end !== '"') open.push(end);
    previous = end;
  }
  return open.length === 0;
}
