# yaml-language-server: $schema=../../docs/pipeline.schema.json
# LDBC_DATA is the folder that holds static/ and dynamic/.
name: ldbc
defaults:
  kind: snapshot
  separator: "|"
  quote: ""
  list_separator: ";"
  date_format: timestamp
  columns: {id: int, length: int32, classYear: int32, workFrom: int32, birthday: instant, creationDate: instant, joinDate: instant}
structs:
  comment:
    path: ${LDBC_DATA}/dynamic/comment_[0-9]*.csv
    vertices: [{label: Comment, key: id, properties: "*"}]
  forum:
    path: ${LDBC_DATA}/dynamic/forum_[0-9]*.csv
    vertices: [{label: Forum, key: id, properties: "*"}]
  person:
    path: ${LDBC_DATA}/dynamic/person_[0-9]*.csv
    columns: {language: "text[]", email: "text[]"}
    vertices: [{label: Person, key: id, properties: "*"}]
  post:
    path: ${LDBC_DATA}/dynamic/post_[0-9]*.csv
    vertices: [{label: Post, key: id, properties: "*"}]
  organisation:
    path: ${LDBC_DATA}/static/organisation_[0-9]*.csv
    vertices: [{label: Organisation, key: id, properties: "*"}]
  place:
    path: ${LDBC_DATA}/static/place_[0-9]*.csv
    vertices: [{label: Place, key: id, properties: "*"}]
  tag:
    path: ${LDBC_DATA}/static/tag_[0-9]*.csv
    vertices: [{label: Tag, key: id, properties: "*"}]
  tagclass:
    path: ${LDBC_DATA}/static/tagclass_[0-9]*.csv
    vertices: [{label: TagClass, key: id, properties: "*"}]
  comment_hasCreator_person:
    path: ${LDBC_DATA}/dynamic/comment_hasCreator_person_[0-9]*.csv
    edges: [{label: HAS_CREATOR, from: {Comment: Comment.id}, to: {Person: Person.id}}]
  comment_hasTag_tag:
    path: ${LDBC_DATA}/dynamic/comment_hasTag_tag_[0-9]*.csv
    edges: [{label: HAS_TAG, from: {Comment: Comment.id}, to: {Tag: Tag.id}}]
  comment_isLocatedIn_place:
    path: ${LDBC_DATA}/dynamic/comment_isLocatedIn_place_[0-9]*.csv
    edges: [{label: IS_LOCATED_IN, from: {Comment: Comment.id}, to: {Place: Place.id}}]
  comment_replyOf_comment:
    path: ${LDBC_DATA}/dynamic/comment_replyOf_comment_[0-9]*.csv
    header: [from, to]
    title_rows: 1
    edges: [{label: REPLY_OF, from: {Comment: from}, to: {Comment: to}}]
  comment_replyOf_post:
    path: ${LDBC_DATA}/dynamic/comment_replyOf_post_[0-9]*.csv
    edges: [{label: REPLY_OF, from: {Comment: Comment.id}, to: {Post: Post.id}}]
  forum_containerOf_post:
    path: ${LDBC_DATA}/dynamic/forum_containerOf_post_[0-9]*.csv
    edges: [{label: CONTAINER_OF, from: {Forum: Forum.id}, to: {Post: Post.id}}]
  forum_hasMember_person:
    path: ${LDBC_DATA}/dynamic/forum_hasMember_person_[0-9]*.csv
    edges: [{label: HAS_MEMBER, from: {Forum: Forum.id}, to: {Person: Person.id}, properties: [joinDate]}]
  forum_hasModerator_person:
    path: ${LDBC_DATA}/dynamic/forum_hasModerator_person_[0-9]*.csv
    edges: [{label: HAS_MODERATOR, from: {Forum: Forum.id}, to: {Person: Person.id}}]
  forum_hasTag_tag:
    path: ${LDBC_DATA}/dynamic/forum_hasTag_tag_[0-9]*.csv
    edges: [{label: HAS_TAG, from: {Forum: Forum.id}, to: {Tag: Tag.id}}]
  person_hasInterest_tag:
    path: ${LDBC_DATA}/dynamic/person_hasInterest_tag_[0-9]*.csv
    edges: [{label: HAS_INTEREST, from: {Person: Person.id}, to: {Tag: Tag.id}}]
  person_isLocatedIn_place:
    path: ${LDBC_DATA}/dynamic/person_isLocatedIn_place_[0-9]*.csv
    edges: [{label: IS_LOCATED_IN, from: {Person: Person.id}, to: {Place: Place.id}}]
  person_knows_person:
    path: ${LDBC_DATA}/dynamic/person_knows_person_[0-9]*.csv
    header: [from, to, creationDate]
    title_rows: 1
    edges: [{label: KNOWS, from: {Person: from}, to: {Person: to}, properties: [creationDate]}]
  person_likes_comment:
    path: ${LDBC_DATA}/dynamic/person_likes_comment_[0-9]*.csv
    edges: [{label: LIKES, from: {Person: Person.id}, to: {Comment: Comment.id}, properties: [creationDate]}]
  person_likes_post:
    path: ${LDBC_DATA}/dynamic/person_likes_post_[0-9]*.csv
    edges: [{label: LIKES, from: {Person: Person.id}, to: {Post: Post.id}, properties: [creationDate]}]
  person_studyAt_organisation:
    path: ${LDBC_DATA}/dynamic/person_studyAt_organisation_[0-9]*.csv
    edges: [{label: STUDY_AT, from: {Person: Person.id}, to: {Organisation: Organisation.id}, properties: [classYear]}]
  person_workAt_organisation:
    path: ${LDBC_DATA}/dynamic/person_workAt_organisation_[0-9]*.csv
    edges: [{label: WORK_AT, from: {Person: Person.id}, to: {Organisation: Organisation.id}, properties: [workFrom]}]
  post_hasCreator_person:
    path: ${LDBC_DATA}/dynamic/post_hasCreator_person_[0-9]*.csv
    edges: [{label: HAS_CREATOR, from: {Post: Post.id}, to: {Person: Person.id}}]
  post_hasTag_tag:
    path: ${LDBC_DATA}/dynamic/post_hasTag_tag_[0-9]*.csv
    edges: [{label: HAS_TAG, from: {Post: Post.id}, to: {Tag: Tag.id}}]
  post_isLocatedIn_place:
    path: ${LDBC_DATA}/dynamic/post_isLocatedIn_place_[0-9]*.csv
    edges: [{label: IS_LOCATED_IN, from: {Post: Post.id}, to: {Place: Place.id}}]
  organisation_isLocatedIn_place:
    path: ${LDBC_DATA}/static/organisation_isLocatedIn_place_[0-9]*.csv
    edges: [{label: IS_LOCATED_IN, from: {Organisation: Organisation.id}, to: {Place: Place.id}}]
  place_isPartOf_place:
    path: ${LDBC_DATA}/static/place_isPartOf_place_[0-9]*.csv
    header: [from, to]
    title_rows: 1
    edges: [{label: IS_PART_OF, from: {Place: from}, to: {Place: to}}]
  tag_hasType_tagclass:
    path: ${LDBC_DATA}/static/tag_hasType_tagclass_[0-9]*.csv
    edges: [{label: HAS_TYPE, from: {Tag: Tag.id}, to: {TagClass: TagClass.id}}]
  tagclass_isSubclassOf_tagclass:
    path: ${LDBC_DATA}/static/tagclass_isSubclassOf_tagclass_[0-9]*.csv
    header: [from, to]
    title_rows: 1
    edges: [{label: IS_SUBCLASS_OF, from: {TagClass: from}, to: {TagClass: to}}]
