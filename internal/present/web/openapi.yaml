openapi: 3.0.3
info:
  title: monitord
  version: "1"
  description: |
    Observations in; verdicts, estimates and risks out. JSON never holds NaN or Infinity: an unknown number
    or an unbounded end is null. `x-roles` lists the roles that an operation needs, all of them.
    An answer of 429 or 503 has Retry-After, and the request may be sent again.
servers:
  - url: /
security:
  - bearer: []
  - basic: []
paths:
  /-/healthy:
    get:
      operationId: healthy
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}
  /-/ready:
    get:
      operationId: ready
      summary: Whether observations can be stored and counted
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      x-roles: [read]
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      operationId: openAPI
      summary: This file
      security: []
      responses:
        "200": {description: The description of the API., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/status:
    get:
      operationId: status
      summary: How the daemon is doing
      x-roles: [read]
      responses:
        "200": {description: Its health., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/backup:
    get:
      operationId: backup
      summary: An archive for monitord restore
      description: With any blinded monitor, it needs the unblinded role too.
      x-roles: [admin]
      responses:
        "200": {description: The archive., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/verify:
    post:
      operationId: verify
      summary: Check the stores, and compute every decision again
      description: With any blinded monitor, it needs the unblinded role too.
      x-roles: [admin]
      responses:
        "200": {description: What was found., content: {application/json: {schema: {$ref: "#/components/schemas/Verifications"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/reload:
    post:
      operationId: reload
      summary: Read the config file again. A 409 names monitors in conflict, and the rest is in force
      x-roles: [admin]
      responses:
        "200": {$ref: "#/components/responses/Monitors"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sources/{source}/observations:
    post:
      operationId: observe
      summary: Store observations
      description: A bad row doesn't fail the request. It is kept with its reason among the refusals. If a monitor of the source has rows set to table, the body is taken as by uploadFile.
      x-roles: [ingest]
      parameters:
        - {name: source, in: path, required: true, schema: {type: string}}
        - {name: wait, in: query, schema: {type: boolean}, description: Answer once the observations are counted too.}
        - $ref: "#/components/parameters/confirm"
        - {name: Idempotency-Key, in: header, schema: {type: string, maxLength: 1024}, description: A body with a key that was seen before is not counted again.}
      requestBody:
        required: true
        description: One object, an array of them, JSON Lines, or CloudEvents. Up to 1,000,000 bytes, before and after gzip.
        content:
          application/json: {schema: {oneOf: [{type: object}, {type: array, items: {type: object}}]}}
          application/x-ndjson: {}
          application/cloudevents+json: {}
          application/cloudevents-batch+json: {}
      responses:
        "200": {description: "The body is on disk. One CloudEvent gets an empty answer, unless wait is set.", content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sources/{source}:
    get:
      operationId: describeSource
      summary: What monitord send must know to make a file ready
      x-roles: [ingest]
      parameters: [$ref: "#/components/parameters/source"]
      responses:
        "200": {description: "The columns that are read, and hashes of earlier files. Its members may change.", content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sources/{source}/uploads:
    post:
      operationId: uploadFile
      summary: Send a whole file, as monitord send does
      description: The answer comes once it is counted. 409 means that it was refused, and says why.
      x-roles: [ingest]
      parameters:
        - $ref: "#/components/parameters/source"
        - $ref: "#/components/parameters/fileName"
        - $ref: "#/components/parameters/confirm"
        - $ref: "#/components/parameters/complete"
        - $ref: "#/components/parameters/asOf"
      requestBody:
        required: true
        description: CSV, TSV, JSON Lines or JSON, gzipped or not. Up to 4 GiB as JSON.
        content: {"*/*": {}}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sources/{source}/uploads/{upload}:
    post:
      operationId: uploadPart
      summary: Send one part of an upload of any size
      description: Send the parts in order. A part may be sent again. The answer to the last comes once it is counted.
      x-roles: [ingest]
      parameters:
        - $ref: "#/components/parameters/source"
        - {name: upload, in: path, required: true, schema: {type: string, maxLength: 255}, description: An id that is new for each upload.}
        - {name: part, in: query, required: true, schema: {type: integer, minimum: 0}, description: From 0.}
        - {name: last, in: query, schema: {type: boolean}, description: This part ends the upload. Its body may be empty.}
        - {name: one_look, in: query, schema: {type: boolean}, description: "On every part: the rows are sorted by arm or outcome, so test only the whole."}
        - $ref: "#/components/parameters/fileName"
        - $ref: "#/components/parameters/confirm"
        - $ref: "#/components/parameters/complete"
        - $ref: "#/components/parameters/asOf"
      requestBody:
        description: As for observations.
        content: {application/json: {}, application/x-ndjson: {}}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors:
    get:
      operationId: listMonitors
      summary: Every monitor
      description: Blinded monitors are blinded here for every caller.
      x-roles: [read]
      parameters: [$ref: "#/components/parameters/owner", $ref: "#/components/parameters/tag", $ref: "#/components/parameters/text"]
      responses:
        "200": {$ref: "#/components/responses/Monitors"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createMonitor
      summary: Create a monitor whose name is not taken
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      requestBody: {$ref: "#/components/requestBodies/Design"}
      responses:
        "201": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getMonitor
      summary: One monitor
      x-roles: [read]
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putMonitor
      summary: Create or update a monitor
      description: A change to the design of a monitor that has data is refused with 409.
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      requestBody: {$ref: "#/components/requestBodies/Design"}
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/archive:
    post:
      operationId: archiveMonitor
      summary: Stop a monitor from reading, and keep its results
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/note"]
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/move:
    post:
      operationId: moveMonitor
      summary: Move a monitor, with its state, to another partition
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: to, in: query, required: true, schema: {type: string}, description: "The partition, or one for each shard, with commas."}
        - $ref: "#/components/parameters/note"
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/pause:
    post:
      operationId: pauseMonitor
      summary: Keep a detector from learning, for a deploy or for maintenance
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: for, in: query, required: true, schema: {type: string}, description: "For how long, such as 2h. 0s ends a pause."}
        - $ref: "#/components/parameters/note"
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/accept-gap:
    post:
      operationId: acceptGap
      summary: Note that the rows which a monitor has missed are known of
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/note"]
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/restart:
    post:
      operationId: restartMonitor
      summary: Begin a new run with no data
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/note"]
      requestBody:
        description: The design of the new run, if it changes.
        content:
          application/json: {schema: {$ref: "#/components/schemas/Design"}}
          application/yaml: {schema: {$ref: "#/components/schemas/Design"}}
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/hypotheses:
    get:
      operationId: listHypotheses
      summary: A page of states
      x-roles: [read]
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/direction"
        - $ref: "#/components/parameters/flagged"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/desc"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {$ref: "#/components/responses/Hypotheses"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/hypotheses.csv:
    get:
      operationId: exportHypotheses
      summary: Every state that matches, for a spreadsheet
      x-roles: [read]
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/direction"
        - $ref: "#/components/parameters/flagged"
        - {name: blinded, in: query, schema: {type: boolean}, description: Keep a blinded monitor blinded even for the unblinded role.}
      responses:
        "200": {$ref: "#/components/responses/CSV"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/hypotheses/{number}:
    get:
      operationId: getHypothesis
      summary: One state, with its history and its e-posterior
      x-roles: [read]
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: number, in: path, required: true, schema: {type: integer, minimum: 0}, description: A record's hypothesis.}
      responses:
        "200": {description: A blinded one has only its record., content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/decide:
    post:
      operationId: decide
      summary: States with their risks under a loss chosen now
      description: It changes nothing.
      x-roles: [read]
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/verdict"
        - $ref: "#/components/parameters/direction"
        - $ref: "#/components/parameters/flagged"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/desc"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Loss"}}
          application/yaml: {schema: {$ref: "#/components/schemas/Loss"}}
      responses:
        "200": {$ref: "#/components/responses/Hypotheses"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/gate:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: lookAtGate
      summary: What the current run means for its release
      x-roles: [read]
      parameters: [$ref: "#/components/parameters/key"]
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: gateRelease
      summary: Gate a release, for Argo Rollouts
      description: A release other than that of the current run begins a new run.
      x-roles: [ingest, read]
      parameters:
        - {name: release, in: query, required: true, schema: {type: string, maxLength: 256}}
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/gate/promote:
    post:
      operationId: flaggerPromote
      summary: Flagger's confirm-promotion hook, which answers 200 only on pass
      description: A checksum other than that of the current run begins a new run.
      x-roles: [ingest, read]
      parameters: [$ref: "#/components/parameters/name"]
      requestBody: {$ref: "#/components/requestBodies/FlaggerHook"}
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        "409": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/gate/rollback:
    post:
      operationId: flaggerRollback
      summary: Flagger's rollback hook, which answers 200 only on fail
      description: It begins no run, and is undecided about a release that the promote hook has not seen.
      x-roles: [read]
      parameters: [$ref: "#/components/parameters/name"]
      requestBody: {$ref: "#/components/requestBodies/FlaggerHook"}
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        "409": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies:
    get:
      operationId: listStudies
      summary: Every study, or those that match
      x-roles: [read]
      parameters: [$ref: "#/components/parameters/owner", $ref: "#/components/parameters/tag", $ref: "#/components/parameters/text"]
      responses:
        "200": {$ref: "#/components/responses/Studies"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createStudy
      summary: Create a study whose name is not taken
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      requestBody: {$ref: "#/components/requestBodies/Design"}
      responses:
        "201": {$ref: "#/components/responses/Study"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getStudy
      summary: One study, with its recommendation
      x-roles: [read]
      responses:
        "200": {$ref: "#/components/responses/Study"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putStudy
      summary: Create or update a study
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      requestBody: {$ref: "#/components/requestBodies/Design"}
      responses:
        "200": {$ref: "#/components/responses/Study"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/archive:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: archiveStudy
      summary: Stop a study from reading, and keep its results
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      responses:
        "200": {$ref: "#/components/responses/Study"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/restart:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: restartStudy
      summary: Begin a new run with no data, and with the design in the body if there is one
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      responses:
        "200": {$ref: "#/components/responses/Study"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/allocation:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: allocateStudy
      summary: Declare a change of allocation
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      requestBody: {$ref: "#/components/requestBodies/Phase"}
      responses:
        "200": {$ref: "#/components/responses/Study"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/monitors/{name}/allocation:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: allocateMonitor
      summary: Declare a change of allocation
      x-roles: [admin]
      parameters: [$ref: "#/components/parameters/note"]
      requestBody: {$ref: "#/components/requestBodies/Phase"}
      responses:
        "200": {$ref: "#/components/responses/Monitor"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/recommendation:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: getRecommendation
      summary: The study's answer as it stands
      x-roles: [read]
      responses:
        "200": {$ref: "#/components/responses/Record"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/gate:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      operationId: lookAtStudyGate
      summary: What the current run means for its release
      x-roles: [read]
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: gateStudyRelease
      summary: Gate a release, for Argo Rollouts
      x-roles: [ingest, read]
      parameters: [{name: release, in: query, required: true, schema: {type: string, maxLength: 256}}]
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/gate/promote:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: flaggerPromoteStudy
      summary: Flagger's confirm-promotion hook, which answers 200 only on pass
      x-roles: [ingest, read]
      requestBody: {$ref: "#/components/requestBodies/FlaggerHook"}
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        "409": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/studies/{name}/gate/rollback:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: flaggerRollbackStudy
      summary: Flagger's rollback hook, which answers 200 only on fail
      x-roles: [read]
      requestBody: {$ref: "#/components/requestBodies/FlaggerHook"}
      responses:
        "200": {$ref: "#/components/responses/Gate"}
        "409": {$ref: "#/components/responses/Gate"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/decisions:
    get:
      operationId: listDecisions
      summary: A page of decisions, oldest first
      description: Those of blinded monitors are listed only for the unblinded role.
      x-roles: [read]
      parameters:
        - $ref: "#/components/parameters/monitor"
        - $ref: "#/components/parameters/newest"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: The page., content: {application/json: {schema: {$ref: "#/components/schemas/Decisions"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/refusals:
    get:
      operationId: listRefusals
      summary: A page of refused observations, oldest first
      description: Those of a source that a blinded monitor reads are listed only for the unblinded role.
      x-roles: [read]
      parameters:
        - {name: source, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/newest"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: The page., content: {application/json: {schema: {$ref: "#/components/schemas/Refusals"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/refusals.csv:
    get:
      operationId: exportRefusals
      summary: Every kept refusal that matches, oldest first, for a spreadsheet
      description: Without the unblinded role, a row of a blinded source has its place and its code, but not its text.
      x-roles: [read]
      parameters:
        - {name: source, in: query, schema: {type: string}}
        - {name: monitor, in: query, schema: {type: string}, description: A monitor or a study.}
        - {name: code, in: query, schema: {type: string}}
        - {name: file, in: query, schema: {type: string}}
        - {name: search, in: query, schema: {type: string}, description: "Text in the reason, the file's name or the row, in any case."}
        - {name: blinded, in: query, schema: {type: boolean}, description: Keep a blinded source blinded even for the unblinded role.}
      responses:
        "200": {$ref: "#/components/responses/CSV"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/overview:
    get:
      operationId: getOverview
      summary: Studies and monitors in a line each, with those that need a person first
      description: Blinded ones are blinded for every role.
      x-roles: [read]
      parameters:
        - {name: owner, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: search, in: query, schema: {type: string}}
        - {name: stage, in: query, schema: {$ref: "#/components/schemas/Stage"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200": {description: The first that match., content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/audit:
    get:
      operationId: listAudit
      summary: A page of changes and unblinded views, oldest first
      x-roles: [read]
      parameters:
        - $ref: "#/components/parameters/monitor"
        - $ref: "#/components/parameters/newest"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: The page., content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/report:
    get:
      operationId: report
      summary: A report for a committee
      x-roles: [read]
      parameters: [$ref: "#/components/parameters/monitors", $ref: "#/components/parameters/closed", $ref: "#/components/parameters/title"]
      responses:
        "200": {description: One self-contained file., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/report.csv:
    get:
      operationId: reportTable
      summary: A report's table of every hypothesis
      x-roles: [read]
      parameters: [$ref: "#/components/parameters/monitors", $ref: "#/components/parameters/closed", $ref: "#/components/parameters/title"]
      responses:
        "200": {$ref: "#/components/responses/CSV"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "Any user name, with the token as the password."}

  parameters:
    source: {name: source, in: path, required: true, schema: {type: string}}
    fileName: {name: name, in: query, schema: {type: string, maxLength: 255}, description: "The file's name, for refusals and the audit log."}
    confirm: {name: confirm, in: query, schema: {type: boolean}, description: "Accept a table that removes many units, or a file that has some rows of an earlier one."}
    complete: {name: complete, in: query, schema: {type: boolean}, description: "The upload holds every event: close the windows that are open at its end."}
    asOf: {name: as_of, in: query, schema: {type: string}, description: "A date or a time. What was not known by then is left out."}
    name: {name: name, in: path, required: true, schema: {type: string}}
    owner: {name: owner, in: query, schema: {type: string}}
    tag: {name: tag, in: query, schema: {type: array, items: {type: string}}, description: Keep those with every tag given.}
    text: {name: search, in: query, schema: {type: string}, description: "Keep those with this text in their name, owner or tags."}
    note: {name: note, in: query, schema: {type: string, maxLength: 1024}, description: "Why, for the audit log."}
    key: {name: key.FIELD, in: query, schema: {type: string}, description: "Keep keys with this value of a field, as in key.country=fr. Give one for each field."}
    search: {name: search, in: query, schema: {type: string}, description: "Keep keys with this text in any value, or with its words in several, in any case. A word may be field=value."}
    direction: {name: direction, in: query, schema: {type: string, enum: [above, below]}, description: Keep the rejections and alarms to this side.}
    flagged: {name: flagged, in: query, schema: {type: boolean}, description: "Keep those where a guard has fired, or a verdict is withheld or contradicted."}
    verdict: {name: verdict, in: query, explode: false, schema: {type: array, items: {$ref: "#/components/schemas/Verdict"}}}
    order: {name: order, in: query, schema: {type: string, enum: [key, "n", evidence, estimate]}, description: "Default: order of arrival, the one in which paging misses nothing while data arrive."}
    desc: {name: desc, in: query, schema: {type: boolean}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
    cursor: {name: cursor, in: query, schema: {type: string}, description: The next or resume of an earlier page of the same query.}
    monitor: {name: monitor, in: query, schema: {type: string}}
    newest: {name: newest, in: query, schema: {type: boolean}, description: List the newest first.}
    monitors: {name: monitor, in: query, schema: {type: array, items: {type: string}}, description: "Default: all that are not archived."}
    closed: {name: closed, in: query, schema: {type: boolean}, description: "Show results by arm. Default: the open report, with pooled counts only."}
    title: {name: title, in: query, schema: {type: string}, description: The name of the study.}

  requestBodies:
    Design:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/Design"}}
        application/yaml: {schema: {$ref: "#/components/schemas/Design"}}
    Phase:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/Phase"}}
    FlaggerHook:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [checksum]
            properties:
              checksum: {type: string, description: Names the release.}

  responses:
    Stored: {description: The body is on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}}
    Text: {description: Plain text., content: {text/plain: {}}}
    CSV: {description: UTF-8 with a byte-order mark., content: {text/csv: {}}}
    Error: {description: "What is wrong, and the likely fix.", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Monitor: {description: The monitor., content: {application/json: {schema: {$ref: "#/components/schemas/Monitor"}}}}
    Monitors: {description: Every monitor., content: {application/json: {schema: {$ref: "#/components/schemas/Monitors"}}}}
    Study: {description: The study., content: {application/json: {schema: {$ref: "#/components/schemas/Study"}}}}
    Studies: {description: The studies., content: {application/json: {schema: {$ref: "#/components/schemas/Studies"}}}}
    Record: {description: The record., content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}}
    Hypotheses: {description: The page., content: {application/json: {schema: {$ref: "#/components/schemas/Hypotheses"}}}}
    Gate: {description: The gate's answer., content: {application/json: {schema: {$ref: "#/components/schemas/Gate"}}}}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Stored:
      type: object
      required: [stored, counted]
      properties:
        stored: {type: boolean}
        counted: {type: boolean, description: "The request had wait, and results now reflect it."}
        uploads: {type: array, items: {$ref: "#/components/schemas/Upload"}, description: What each monitor made of an upload.}
        repeated: {type: integer, description: "Rows of a file that came in an earlier one, and count once."}
    Receipt:
      type: object
      properties: &receipt
        upload: {type: string}
        name: {type: string}
        actor: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        as_of: {$ref: "#/components/schemas/Time"}
        applied: {type: boolean}
        reason: {type: string, description: Why it was not applied.}
        unconfirmed: {type: boolean, description: It would be applied with confirm.}
        added: {type: integer, description: "Units of a table, and otherwise rows."}
        changed: {type: integer}
        removed: {type: integer}
        unchanged: {type: integer}
        pending: {type: integer, description: Units with no outcome yet.}
        refused: {type: integer}
        hash: {type: string, description: "Identifies a table's data, whatever the order of its rows."}
    Upload:
      type: object
      properties: {<<: *receipt, monitor: {type: string}}
    Health:
      type: object
      required: [version, started, ready, problems, lag]
      properties:
        version: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        ready: {type: boolean}
        stopped: {type: boolean, description: "A stream no longer continues what was counted from it, so nothing more is."}
        problems: {type: array, items: {type: string}}
        lag: {type: integer, description: Stored messages that are not counted yet.}
    Verifications:
      type: object
      required: [partitions]
      properties:
        partitions:
          type: array
          items:
            type: object
            properties:
              partition: {type: integer}
              from: {type: integer}
              to: {type: integer}
              decisions: {type: integer}
              problems: {type: array, items: {type: string}}
    Design:
      type: object
      description: A monitor or a study as in the config file. `monitord schema` prints its JSON Schema.
      additionalProperties: true
    Loss:
      type: object
      properties:
        type: {type: string, enum: [squared, absolute, kl, table]}
        cuts: {type: array, items: {type: number}, description: The rising values of θ that part a table's regions.}
        actions: {type: object, additionalProperties: {type: array, items: {type: number}}, description: Each action's loss in each region.}
        budget: {type: number, description: The expected loss that can be borne. It sets the safe stake.}
        estimate: {type: number, description: "Bounds the risk of this estimate, in place of finding the safest one."}
        posterior: {type: string, description: "If given, it must be the monitor's own."}
        gamma: {type: number, description: "If given, it must be the monitor's own."}
    Monitors:
      type: object
      required: [monitors]
      properties:
        monitors: {type: array, items: {$ref: "#/components/schemas/Monitor"}}
    Monitor:
      type: object
      required: [name, config, run, fingerprint, accepted, refused, hypotheses, verdicts]
      properties:
        name: {type: string}
        blinded: {type: boolean, description: The count of verdicts is withheld.}
        config: {$ref: "#/components/schemas/Design"}
        parts: {type: array, items: {$ref: "#/components/schemas/Design"}, description: The monitors that it combines.}
        run: {type: integer}
        started: {$ref: "#/components/schemas/Time"}
        release: {type: string, description: The release that a gate began this run for.}
        from_file: {type: boolean, description: "The config file owns the design. Otherwise the API does."}
        conflict:
          type: object
          description: The config file has another design, which is not in force.
          properties: {fingerprint: {type: string}, reason: {type: string}}
        gap:
          type: object
          description: The run may have missed rows while it was archived.
          properties: {until: {$ref: "#/components/schemas/Time"}, accepted: {type: boolean}}
        placed: {type: array, items: {type: integer}, description: "In a cluster, the partition of each shard."}
        archived_at:
          type: object
          description: The message of the observation stream that archived it.
          properties: {epoch: {type: integer}, seq: {type: integer}}
        phases: {type: array, items: {$ref: "#/components/schemas/Phase"}, description: The changes of allocation declared during the run.}
        written: {$ref: "#/components/schemas/Phase"}
        pause:
          type: object
          description: The latest pause in a detector's learning.
          properties: {from: {$ref: "#/components/schemas/Time"}, until: {$ref: "#/components/schemas/Time"}}
        archived_by: {type: string, enum: [archive, reload]}
        fingerprint: {type: string}
        accepted: {type: integer}
        duplicates: {type: integer}
        filtered: {type: integer, description: Rows that didn't match where.}
        repeated_messages: {type: integer}
        refused: {$ref: "#/components/schemas/Counts"}
        expired_keys: {type: integer}
        corrected: {type: integer, description: "Events and units that were changed after they had arrived."}
        withdrawn: {type: integer, description: "Events and units that were taken back."}
        pending: {type: integer, description: "Units that have entered, and have no outcome in the evidence yet."}
        hypotheses: {type: integer}
        verdicts: {$ref: "#/components/schemas/Counts"}
        recommendation: {$ref: "#/components/schemas/Verdict"}
        open_windows: {type: integer}
        entered: {type: integer, description: "The participants of a live survival test. While it is blinded, accepted counts only these."}
        last_observation: {$ref: "#/components/schemas/Time"}
        uploads: {type: array, items: {$ref: "#/components/schemas/Receipt"}, description: The latest.}
        latest_time: {$ref: "#/components/schemas/Time"}
    Stage: {type: string, enum: [attention, decided, running, archived]}
    Overview:
      type: object
      required: [summaries, stages]
      properties:
        stages: {$ref: "#/components/schemas/Counts"}
        summaries:
          type: array
          items:
            type: object
            required: [name, stage, badges, accepted, refused]
            properties:
              name: {type: string}
              study: {type: boolean}
              owner: {type: string}
              release: {type: string}
              stage: {$ref: "#/components/schemas/Stage"}
              badges:
                type: array
                description: The most urgent first.
                items:
                  type: object
                  properties:
                    tone: {type: string, enum: [bad, warning, good, notable, quiet]}
                    symbol: {type: string}
                    label: {type: string}
                    count: {type: integer, description: "In a family, how many hypotheses have it."}
              reason: {type: string, description: Why it needs a person.}
              accepted: {type: integer}
              refused: {type: integer}
              alarms: {type: integer}
              gate_failed: {type: boolean}
    Phase:
      type: object
      description: An allocation, as the treatments' share together or as each arm's.
      properties:
        from: {type: string, format: date-time, description: "From when it holds. Default: now."}
        allocation: {type: number}
        shares: {type: object, additionalProperties: {type: number}}
    Studies:
      type: object
      required: [studies]
      properties:
        studies: {type: array, items: {$ref: "#/components/schemas/Study"}}
    Study:
      type: object
      required: [name, run, monitors]
      properties:
        name: {type: string}
        owner: {type: string}
        tags: {type: array, items: {type: string}}
        run: {type: integer}
        started: {$ref: "#/components/schemas/Time"}
        release: {type: string}
        archived: {type: boolean}
        blinded: {type: boolean}
        verdict: {$ref: "#/components/schemas/Verdict"}
        monitors: {type: array, items: {$ref: "#/components/schemas/Monitor"}, description: One for each metric.}
        recommendation: {$ref: "#/components/schemas/Record"}
    Hypotheses:
      type: object
      required: [hypotheses, next]
      properties:
        hypotheses: {type: array, items: {$ref: "#/components/schemas/Record"}}
        next: {$ref: "#/components/schemas/Next"}
    Decisions:
      type: object
      required: [decisions, next, resume]
      properties:
        decisions: {type: array, items: {$ref: "#/components/schemas/Record"}}
        next: {$ref: "#/components/schemas/Next"}
        resume: {$ref: "#/components/schemas/Resume"}
    Refusals:
      type: object
      required: [refusals, next, resume]
      properties:
        refusals: {type: array, items: {$ref: "#/components/schemas/Refusal"}}
        next: {$ref: "#/components/schemas/Next"}
        resume: {$ref: "#/components/schemas/Resume"}
    Audit:
      type: object
      required: [entries, next, resume]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {$ref: "#/components/schemas/Next"}
        resume: {$ref: "#/components/schemas/Resume"}
    Record:
      type: object
      description: A decision, or the state of a hypothesis. A blinded one ends with `blinded`.
      required: [type, monitor, run, hypothesis, key, "n"]
      properties:
        type: {type: string, enum: [decision, state, recommendation, gate]}
        id: {type: string, description: Names the decision for good.}
        monitor: {type: string, description: "For a recommendation, the study."}
        study: {type: string}
        metric: {type: string}
        run: {type: integer}
        release: {type: string, description: The release that a gate began the run for.}
        hypothesis: {type: integer}
        key: {$ref: "#/components/schemas/Key"}
        "n": {type: integer, description: Accepted observations.}
        blinded: {type: boolean}
        verdict: {$ref: "#/components/schemas/Verdict"}
        direction: {type: string, enum: [above, below]}
        reason: {type: string, description: "`no data`, or why a guard has fired."}
        log_e: {type: number, description: The natural log of the e-value against the null.}
        alpha: {type: number, description: This hypothesis's share of alpha. The interval holds at that level.}
        estimate: {$ref: "#/components/schemas/Number"}
        interval: {$ref: "#/components/schemas/Interval"}
        arms: {$ref: "#/components/schemas/Arms"}
        split: {$ref: "#/components/schemas/Counts"}
        adjusted: {$ref: "#/components/schemas/Adjusted"}
        risk: {$ref: "#/components/schemas/Risk"}
        change: {$ref: "#/components/schemas/Change"}
        unseen_share: {type: number, description: "For a mean, how common a value could be and not have shown yet."}
        conditional_power: {type: number, description: The chance of rejecting by the horizon.}
        conditional_power_at_design: {type: number, description: That chance under the effect that the horizon is sized for.}
        conditional_power_at_trend: {type: number, description: That chance if the effect is as estimated.}
        stopped_for_futility: {type: boolean, description: The verdict inconclusive came from test.futility.}
        decided_at_n: {type: integer}
        two_sided_interval: {$ref: "#/components/schemas/Interval"}
        at_end:
          type: object
          description: The result when an inconclusive test ended, if data have come since.
          properties:
            log_e: {type: number}
            estimate: {$ref: "#/components/schemas/Number"}
            interval: {$ref: "#/components/schemas/Interval"}
        standing: {enum: [holds, weakened, contradicted], description: "How a state's verdict stands with the present evidence."}
        withdraws: {type: string, description: "The id of the decision that this one takes back."}
        withheld: {type: boolean, description: "The reason says why there is no verdict."}
        time: {$ref: "#/components/schemas/Time"}
        gate: {type: string, enum: [pass, fail], description: "The answer of the gate, once it has one."}
        lift: {type: number, description: "In a study: the effect as a share of the control's level."}
        arm: {type: string, description: The adopted arm.}
        basis: {type: string, description: The metric that showed its gain. The estimate is about that.}
        best: {type: boolean, description: The adopted arm is shown better than every other that does no harm.}
        treatments: {type: array, items: {$ref: "#/components/schemas/Treatment"}}
        segments: {type: array, items: {$ref: "#/components/schemas/Breakdown"}}
    Treatment:
      type: object
      properties:
        arm: {type: string}
        standing: {type: string, enum: [running, ready, adopted, dropped]}
        reason: {type: string}
        metrics:
          type: array
          items:
            type: object
            properties:
              metric: {type: string}
              role: {type: string, enum: [primary, guardrail, secondary]}
              better: {type: string, enum: [above, below]}
              scale: {type: string, enum: [difference, ratio]}
              "n": {type: integer}
              verdict: {$ref: "#/components/schemas/Verdict"}
              direction: {type: string, enum: [above, below]}
              reason: {type: string}
              non_inferiority: {type: boolean, description: "The null allows some harm, so a rejection shows no gain."}
              harm: {type: boolean, description: The arm was dropped for this metric.}
              waits: {type: boolean, description: A secondary metric has no alpha yet.}
              log_e: {type: number}
              estimate: {$ref: "#/components/schemas/Number"}
              no_effect: {type: number, description: The estimate of two arms that are alike. Default 0.}
              std_err: {type: number}
              interval: {$ref: "#/components/schemas/Interval"}
              alpha: {type: number}
              lift: {type: number}
              adjusted: {$ref: "#/components/schemas/Adjusted"}
              adjusted_lift: {type: number}
              arms: {$ref: "#/components/schemas/Arms"}
    Breakdown:
      type: object
      description: One treatment's effect on one metric, segment by segment.
      properties:
        metric: {type: string}
        arm: {type: string}
        log_e: {type: number, description: The evidence that the effect is not the same in every segment.}
        differ: {type: boolean}
        segments:
          type: array
          items:
            type: object
            properties:
              key: {$ref: "#/components/schemas/Key"}
              "n": {type: integer}
              estimate: {$ref: "#/components/schemas/Number"}
              shrunk: {$ref: "#/components/schemas/Adjusted"}
              reason: {type: string}
    Adjusted:
      type: object
      description: The estimate that allows for having been selected.
      properties:
        method: {type: string}
        estimate: {$ref: "#/components/schemas/Number"}
        interval: {$ref: "#/components/schemas/Interval"}
        level: {type: number}
        risk_bound: {type: number, description: "The bound on this estimate's loss, which is squared where the monitor's is a table."}
    Arms:
      type: object
      properties:
        control: {$ref: "#/components/schemas/Arm"}
        treatment: {$ref: "#/components/schemas/Arm"}
    Arm:
      type: object
      properties:
        "n": {type: integer}
        mean: {$ref: "#/components/schemas/Number"}
    Risk:
      type: object
      description: The minimax action, and a bound R such that loss/R has a mean of at most 1.
      properties:
        action: {$ref: "#/components/schemas/Action"}
        bound: {$ref: "#/components/schemas/Number"}
        condition_zero: {type: boolean}
        stake: {type: number, description: How many times the loss can be borne within the budget.}
        loss: {type: string}
        posterior: {type: string}
        actions:
          type: array
          description: Every named action, best first.
          items:
            type: object
            properties:
              action: {$ref: "#/components/schemas/Action"}
              bound: {$ref: "#/components/schemas/Number"}
              condition_zero: {type: boolean}
              stake: {type: number}
    Action:
      description: The name of an action in a table, or else an estimate.
      oneOf: [{type: string}, {type: number}]
    Change:
      type: object
      description: What a detector knows of a change.
      properties:
        log_threshold: {type: number}
        baseline: {$ref: "#/components/schemas/Number"}
        size: {type: number}
        onset_n: {type: integer}
        onset: {$ref: "#/components/schemas/Time"}
        label: {type: string}
        spread: {type: boolean}
        new_level: {type: boolean}
        alarm: {type: string, description: "The id of the alarm that a resolution ends, or that a worse one replaces."}
        kind: {type: string, enum: [level, swing, calm, flat, leap, trend, limit, absent]}
        escalation: {type: integer, description: How many alarms came before this one with no resolution between.}
        season_seconds: {type: number}
        reaches_limit: {$ref: "#/components/schemas/Time"}
        budget_left: {type: number, description: The share of an objective's error budget that is left.}
        silent_since: {$ref: "#/components/schemas/Time"}
    Detail:
      type: object
      required: [record]
      properties:
        record: {$ref: "#/components/schemas/Record"}
        decision: {$ref: "#/components/schemas/Record"}
        log_threshold: {type: number}
        trail:
          type: array
          items:
            type: object
            properties:
              "n": {type: integer}
              events: {type: integer, description: "In survival."}
              received: {$ref: "#/components/schemas/Time"}
              time: {$ref: "#/components/schemas/Time"}
              log_e: {type: number}
              estimate: {$ref: "#/components/schemas/Number"}
              interval: {$ref: "#/components/schemas/Interval"}
        series:
          type: array
          description: The latest part of what a detector watches.
          items:
            type: object
            properties:
              "n": {type: integer}
              time: {$ref: "#/components/schemas/Time"}
              value: {type: number}
              expected: {$ref: "#/components/schemas/Number"}
              band: {$ref: "#/components/schemas/Interval"}
        combined:
          type: array
          description: What each monitor of a combination shows by itself.
          items:
            type: object
            properties:
              monitor: {type: string}
              "n": {type: integer}
              estimate: {$ref: "#/components/schemas/Number"}
              interval: {$ref: "#/components/schemas/Interval"}
        heterogeneity_log_e: {type: number, description: "The evidence against one effect in all the parts."}
        posterior:
          type: array
          description: The capped e-posterior.
          items:
            type: object
            properties:
              theta: {type: number}
              value: {type: number}
    Refusal:
      type: object
      required: [type, source, code, reason, observation]
      properties:
        type: {type: string, enum: [rejected]}
        source: {type: string}
        monitor: {type: string}
        key: {$ref: "#/components/schemas/Key"}
        code: {type: string}
        reason: {type: string}
        observation: {type: string}
        bytes: {type: string, format: byte, description: "The observation, where it is not valid UTF-8."}
        truncated: {type: boolean}
        seq: {type: integer}
        file: {type: string, description: The name of the upload.}
        line: {type: integer, description: "In the file, or else in the message."}
        received: {$ref: "#/components/schemas/Time"}
        blinded: {type: boolean}
    AuditEntry:
      type: object
      required: [time, actor, action, effect]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        change: {type: string}
        actor: {type: string}
        action: {type: string}
        effect: {type: string, enum: [created, updated, held, archived, restarted, moved, grown, skipped, viewed, refused, uploaded, corrected, removed]}
        monitor: {type: string}
        run: {type: integer}
        fingerprint: {type: string}
        config: {$ref: "#/components/schemas/Design"}
        note: {type: string}
        units: {type: array, items: {type: string}, description: "The units that were updated, corrected or removed."}
        events: {type: array, items: {type: string}, description: "The ids of such events."}
        hash: {type: string, description: "That of an uploaded table."}
    Gate:
      type: object
      required: [verdict, reason, "n"]
      properties:
        verdict: {type: string, enum: [pass, fail, undecided]}
        reason: {type: string}
        "n": {type: integer}
        release: {type: string}
        id: {type: string, description: That of the answer's decision in the log.}
    Verdict: {type: string, enum: [undecided, reject, equivalent, futile, inconclusive, invalid, alarm, resolved, withdrawn, continue, adopt, keep-control, pass, fail]}
    Key: {type: object, additionalProperties: {type: string}}
    Counts: {type: object, additionalProperties: {type: integer}}
    Number: {type: number, nullable: true}
    Interval: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Number"}}
    Time: {type: string, format: date-time}
    Next: {type: string, description: The cursor of the next page. It is empty on the last.}
    Resume: {type: string, description: "A cursor even on the last page, from which to ask later for what is new."}
