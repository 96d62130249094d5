/** The built-in presets for HTTP targets. A grant pins a preset's digest, so a change here ends grants that name it. */
import type { Preset } from '../../protocol/preset';

const oneOf = (name: string, choices: string) => `{${name}=${choices.trim().split(/\s+/).join('|')}}`;

/** All that the core API keeps in a namespace, but Secrets. */
const coreResource = oneOf(
  'resource',
  `pods services endpoints events configmaps persistentvolumeclaims serviceaccounts resourcequotas limitranges
  replicationcontrollers podtemplates`,
);
const inGroup = '/apis/{group}/{version}';
const listKeys = 'log=labelSelector,fieldSelector,watch';

const kubernetesRead: Preset = {
  name: 'kubernetes-read',
  summary: 'Read and watch Kubernetes objects and pod logs, but no Secrets, exec or proxy',
  class: 'read',
  parameters: { namespace: { kind: 'name', words: 'in the namespace $' } },
  routes: [
    `GET /${oneOf('root', 'version api apis healthz livez readyz')}`,
    'GET /api/v1',
    'GET /apis/{group}',
    `GET ${inGroup}`,
    `GET /openapi/${oneOf('version', 'v2 v3')}`,
    'GET /openapi/v3/**',
    'GET /api/v1/namespaces/$namespace',
    ...['', '/watch'].flatMap((watch) => [
      `GET /api/v1${watch}/namespaces/$namespace/${coreResource} ${listKeys}`,
      `GET /api/v1${watch}/namespaces/$namespace/${coreResource}/{name}`,
      `GET ${inGroup}${watch}/namespaces/$namespace/{resource} ${listKeys}`,
      `GET ${inGroup}${watch}/namespaces/$namespace/{resource}/{name}`,
    ]),
    `GET /api/v1/namespaces/$namespace/${coreResource}/{name}/{part=status|scale}`,
    `GET ${inGroup}/namespaces/$namespace/{resource}/{name}/{part=status|scale}`,
    'GET /api/v1/namespaces/$namespace/pods/{name}/log log=container,previous,follow,tailLines,sinceSeconds,sinceTime',
    // `kubectl get -A`. In other groups such a path may be a cluster-wide resource, which can hold tokens.
    ...[
      `/api/v1/${coreResource}`,
      '/apis/{group=apps|batch|autoscaling|policy|events.k8s.io|discovery.k8s.io}/{version}/{resource}',
      '/apis/networking.k8s.io/v1/{resource=ingresses|networkpolicies}',
      '/apis/metrics.k8s.io/{version}/pods',
      '/api/v1/namespaces',
    ].map((path) => `if namespace=* GET ${path} ${listKeys}`),
    // `kubectl auth can-i` and `whoami`. The server answers these and stores nothing.
    'POST /apis/authorization.k8s.io/v1/{review=selfsubjectaccessreviews|selfsubjectrulesreviews}',
    'POST /apis/authentication.k8s.io/v1/selfsubjectreviews',
    // Another API group may have secrets of its own.
    'except * /apis/*/*/namespaces/*/secrets/**',
  ],
};

const prometheusRead: Preset = {
  name: 'prometheus-read',
  summary: 'Query Prometheus, and read its targets, rules, alerts and status',
  class: 'read',
  routes: [
    ...['GET', 'POST'].flatMap((method) => [
      `${method} /api/v1/${oneOf('api', 'query query_range query_exemplars format_query parse_query')} log=query,time,start,end,step`,
      `${method} /api/v1/{api=series|labels} log=match[],start,end`,
    ]),
    'GET /api/v1/label/{label}/values log=match[],start,end',
    `GET /api/v1/${oneOf('api', 'targets scrape_pools rules alerts alertmanagers metadata')} log=state,type,metric`,
    'GET /api/v1/targets/metadata log=match_target,metric',
    `GET /api/v1/status/${oneOf('page', 'buildinfo runtimeinfo config flags tsdb walreplay')}`,
    'GET /federate log=match[]',
    'GET /metrics',
    'GET /-/{check=healthy|ready}',
  ],
};

const repo = { kind: 'name', words: 'in the repository $' } as const;

const githubRead: Preset = {
  name: 'github-read',
  summary: 'Read code, pull requests, issues and workflow runs on GitHub, by REST or GraphQL',
  class: 'read',
  parameters: { repo },
  routes: [
    'GET /repos/{+repo}',
    'GET /repos/{+repo}/** log=ref,sha,path,since,until,state,head,base,branch,status,labels',
    'GET /search/{kind=issues|code|commits}?q={q} github-repo=$repo',
    'POST /graphql graphql=query github-repo=$repo',
    'GET /rate_limit',
    // An alert holds the secret that was found, and a webhook's URL is often one.
    'except * /repos/*/*/secret-scanning/**',
    'except * /repos/*/*/hooks/**',
  ],
};

const gitRead: Preset = {
  name: 'git-read',
  summary: 'Clone and fetch with git, but not push',
  class: 'read',
  parameters: { repo },
  routes: ['.git', ''].flatMap((ending) => [
    `GET /{+repo}${ending}/info/refs?service=git-upload-pack`,
    // Older versions of Gitea take `service=git-receive-pack` on any path for a push, which can create a repository.
    `POST /{+repo}${ending}/git-upload-pack without=service`,
  ]),
};

/** In S3 a query key picks the operation, as in `?policy` or `?acl`, so these are allow-lists. */
const listing = [
  'keys=list-type,prefix,delimiter,encoding-type,max-keys,continuation-token,start-after,marker,fetch-owner,versions,key-marker,version-id-marker,location,x-id',
  'log=prefix,start-after,versions,location',
].join(' ');
const getting = [
  'keys=versionId,partNumber,attributes,tagging,response-content-type,response-content-disposition,response-content-encoding,response-content-language,response-cache-control,response-expires,x-id',
  'log=versionId,partNumber,attributes,tagging',
].join(' ');

export const s3Read: Preset = {
  name: 's3-read',
  summary: 'List and get S3 objects',
  class: 'read',
  parameters: { bucket: { kind: 'name', words: 'in the bucket $' } },
  routes: [
    `GET /$bucket ${listing}`,
    `GET /$bucket/ ${listing}`,
    `GET /$bucket/** ${getting}`,
    // `/BUCKET/` also fits the route for objects, and its tags are among the bucket's settings.
    'except * /*?tagging=*',
    // Not a bucket but MinIO's admin API, which `bucket=*` would reach.
    'except * /minio/**',
  ],
};

export const servicePresets = [kubernetesRead, prometheusRead, githubRead, gitRead, s3Read];
