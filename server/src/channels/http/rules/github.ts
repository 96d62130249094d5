/**
 * Which repositories a GitHub search or GraphQL query reads. In GitHub's schema almost everything links to
 * everything, so a query may follow only listed fields. Before listing one, look up every type that has a field of
 * that name: `issueType` seems harmless, but leads to the issues of a whole organization.
 */
import { type DefinitionNode, type FieldNode, Kind, type SelectionSetNode } from 'graphql';
import { quoted } from '../../../core/rules/catalog';
import { oncePer } from '../../../core/rules/lookup';
import type { GraphqlRequest } from './graphql';

/** Each as OWNER/NAME. A string says why there is no telling. */
export type Repositories = string[] | string;

const words = (text: string) => new Set(text.trim().split(/\s+/));

/** Fields that lead only to parts of the same repository. Plain values, such as `title`, are free on those. */
const staysInside = words(`nodes edges node pageInfo
  pullRequest pullRequests issue issues issueOrPullRequest discussion discussions comments replies answer category
  reviews latestReviews latestOpinionatedReviews reviewThreads reviewRequests autoMergeRequest files
  labels label milestone milestones subIssuesSummary reactionGroups reactions
  commits commit mergeCommit potentialMergeCommit parents history authors tree entries file object blame ranges
  ref refs defaultBranchRef baseRef target branchProtectionRule
  release releases latestRelease releaseAssets tag tagCommit deployments latestStatus statuses
  status statusCheckRollup contexts checkSuite checkSuites checkRuns steps annotations workflowRun workflow
  checkRunCountsByState statusContextCountsByState
  languages primaryLanguage licenseInfo repositoryTopics topic`);

/** Fields that may lead elsewhere: to a person, a fork, a project or an issue of another repository. */
const leadsOutside = words(`author committer tagger user users editor creator mergedBy enabledBy
  assignees participants requestedReviewer owner organization repository headRepository headRepositoryOwner
  parent subIssues blockedBy blocking closingIssuesReferences closedByPullRequestsReferences associatedPullRequests
  projectItems project fieldValueByName issueType stargazers watchers`);

/** All that may be asked of those. */
const outsideLinks = words(
  'nodes edges node pageInfo user owner organization repository project fieldValueByName',
);
const outsideValues = words(`__typename id databaseId optionId login name nameWithOwner slug email date
  description color number title url state totalCount cursor endCursor startCursor hasNextPage hasPreviousPage`);

/** `schema` is the description of the API, which holds nobody's data. */
type Place = 'root' | 'inside' | 'outside' | 'schema';

class Unbounded extends Error {}

export const repositoriesQueried = oncePer((request: GraphqlRequest): Repositories => {
  try {
    return new QueryWalk(request).repositories;
  } catch (error) {
    if (error instanceof Unbounded) return error.message;
    throw error;
  }
});

class QueryWalk {
  readonly repositories: string[] = [];
  private readonly definitions: readonly DefinitionNode[];
  /** A fragment is walked once for each place, however often it is spread. */
  private readonly walked = new Set<string>();

  constructor(private readonly request: GraphqlRequest) {
    this.definitions = request.document.definitions;
    for (const each of this.definitions)
      if (each.kind === Kind.OPERATION_DEFINITION) this.walk(each.selectionSet, 'root');
  }

  private walk({ selections }: SelectionSetNode, place: Place): void {
    for (const selection of selections) {
      if (selection.kind === Kind.INLINE_FRAGMENT) this.walk(selection.selectionSet, place);
      else if (selection.kind === Kind.FRAGMENT_SPREAD) this.spread(selection.name.value, place);
      else {
        const next = place === 'root' ? this.start(selection) : follow(selection, place);
        if (selection.selectionSet) this.walk(selection.selectionSet, next);
      }
    }
  }

  private spread(name: string, place: Place): void {
    if (this.walked.has(`${place} ${name}`)) return;
    this.walked.add(`${place} ${name}`);
    for (const each of this.definitions)
      if (each.kind === Kind.FRAGMENT_DEFINITION && each.name.value === name)
        this.walk(each.selectionSet, place);
  }

  private start(field: FieldNode): Place {
    const name = field.name.value;
    if (['__schema', '__type', '__typename', 'rateLimit'].includes(name)) return 'schema';
    if (name === 'viewer') return 'outside';
    if (name === 'repository') {
      this.repositories.push(`${this.argument(field, 'owner')}/${this.argument(field, 'name')}`);
    } else if (
      name === 'search' &&
      /^(ISSUE|ISSUE_ADVANCED|DISCUSSION)$/.test(this.argument(field, 'type'))
    ) {
      const searched = repositoriesSearched(this.argument(field, 'query'));
      if (typeof searched === 'string') throw new Unbounded(searched);
      this.repositories.push(...searched);
    } else {
      throw new Unbounded(
        `${quoted(name)} can reach other repositories. Start at repository(owner:, name:), or search issues`,
      );
    }
    return 'inside';
  }

  private argument(field: FieldNode, name: string): string {
    const [given, again] = field.arguments?.filter((each) => each.name.value === name) ?? [];
    const node = again ? undefined : given?.value;
    const literal = node?.kind === Kind.STRING || node?.kind === Kind.ENUM ? node.value : undefined;
    const value = node?.kind === Kind.VARIABLE ? this.request.variables[node.name.value] : literal;
    if (typeof value === 'string') return value;
    throw new Unbounded(`${field.name.value} needs ${name} once, written out or given in variables`);
  }
}

function follow(field: FieldNode, place: Place): Place {
  const [name, selectionSet] = [field.name.value, field.selectionSet];
  if (place === 'schema') return place;
  if (place === 'outside') {
    // With arguments, `owner { repository(name: …) }` would look up another one.
    const looksUp = Boolean(field.arguments?.length) && name !== 'fieldValueByName';
    if (!looksUp && (selectionSet ? outsideLinks : outsideValues).has(name)) return place;
    throw new Unbounded(`ask people, forks and linked issues only for names and titles, not ${quoted(name)}`);
  }
  if (!selectionSet || staysInside.has(name)) return place;
  if (leadsOutside.has(name)) return 'outside';
  throw new Unbounded(`the field ${quoted(name)} is not known to stay in the repository`);
}

/** A parenthesis, or a word or a phrase, perhaps after a qualifier. */
const searchTerm = /\s*([()]|(?:-?[a-z-]+:)?"[^"\\]*"|-?[\p{L}\p{N}_#@][^\s"()\\]*)(?=[\s)]|(?<=\()|$)/guy;

/** GitHub joins terms by AND, apart from those that name a repository or an owner, any of which may fit. */
export function repositoriesSearched(query: string): Repositories {
  const problem = 'a search needs repo:OWNER/NAME outside parentheses, and no OR, NOT, org: or user:';
  if (query.length > 1000) return 'a search is read up to 1,000 characters';
  const repositories = [];
  let [depth, end] = [0, 0];
  for (const [whole, term = ''] of query.matchAll(searchTerm)) {
    end += whole.length;
    if (term === '(') depth++;
    else if (term === ')') depth--;
    else if (depth === 0 && term.startsWith('repo:')) repositories.push(term.slice('repo:'.length));
    else if (/^(or|not)$|(repo|org|user|owner|enterprise):/i.test(term)) return problem;
    if (depth < 0) return problem;
  }
  const isWhole = depth === 0 && end === query.trimEnd().length;
  return isWhole && repositories.length > 0 ? repositories : problem;
}
